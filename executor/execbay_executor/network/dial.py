"""A TCP connection to a host, made the way this workspace must: directly, or through the gateway."""

import base64
import contextlib
import re
import socket
from urllib.parse import urlsplit

from execbay_executor.protocol.errors import Refusal, RefusalError

_SECONDS = 30
_LONGEST_REPLY = 8192


def dial(host: str, port: int, proxy: str | None) -> socket.socket:
    """Blocks. Raises `destination_closed` with what would open it, or `destination_unreachable`."""
    if not re.fullmatch(r"[\w.:-]+", host, re.ASCII):
        raise RefusalError(Refusal.INVALID_REQUEST, f"{host!r} is neither a host name nor an address.")
    try:
        connection = _tunnel(host, port, proxy) if proxy else socket.create_connection((host, port), _SECONDS)
    except (OSError, UnicodeError) as error:
        way = " through the gateway" if proxy else ""
        raise RefusalError(
            Refusal.DESTINATION_UNREACHABLE, f"{host} port {port} can't be reached{way}: {error}"
        ) from None
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def basic_credentials(proxy: str) -> str:
    parts = urlsplit(proxy)
    return base64.b64encode(f"{parts.username}:{parts.password}".encode()).decode()


def _tunnel(host: str, port: int, proxy: str) -> socket.socket:
    gateway = urlsplit(proxy)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    credentials = basic_credentials(proxy)
    request = (
        f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nProxy-Authorization: Basic {credentials}\r\n\r\n"
    )
    with contextlib.ExitStack() as on_failure:
        connection = socket.create_connection((gateway.hostname, gateway.port or 80), _SECONDS)
        on_failure.enter_context(connection).sendall(request.encode())
        head = _read_head(connection)
        status = head.partition(b" ")[2][:3].decode(errors="replace")
        if status != "200":
            code = Refusal.DESTINATION_CLOSED if status == "403" else Refusal.DESTINATION_UNREACHABLE
            reason = (
                _read_reason(connection, head) or f"The gateway answered {status} for {host} port {port}."
            )
            raise RefusalError(code, reason)
        on_failure.pop_all()
    return connection


def _read_head(connection: socket.socket) -> bytes:
    """A byte at a time, because what follows is the server's and belongs to the caller."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (byte := connection.recv(1)) or len(head) > _LONGEST_REPLY:
            raise ConnectionError("it gave no proper reply")
        head += byte
    return head


def _read_reason(connection: socket.socket, head: bytes) -> str:
    length = re.search(rb"(?im)^content-length: *(\d+)", head)
    with connection.makefile("rb") as reader:
        body = reader.read(min(int(length[1]), _LONGEST_REPLY)) if length else b""
    text = body.decode(errors="replace").strip()
    return text.removeprefix("execbay: ") if text.startswith("execbay: ") else ""
