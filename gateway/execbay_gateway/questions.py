"""Squid's protocol for external ACLs: a line for each question, and one for its answer."""

import asyncio
import socket
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from execbay_gateway.judge import Verdict

# More than a request's headers can be after escaping: squid.conf.j2 holds them to 64 KB.
_LONGEST_LINE = 256 * 1024


def answer(line: str, judge: Callable[[str, str], Verdict]) -> str:
    channel, authorization, host, *_ = [*line.split(), "", ""]
    verdict = judge(unquote(authorization), unquote(host))
    notes = {
        "outcome_": verdict.outcome,
        "message": verdict.message,
        "namespace_": verdict.namespace,
        "workspace_": verdict.workspace,
        "address_": verdict.address,
        "upstream_": verdict.upstream,
    }
    pairs = " ".join(f"{name}={quote(value, safe='')}" for name, value in notes.items() if value)
    return f"{channel} OK {pairs}\n"


async def serve(path: Path, judge: Callable[[str, str], Verdict]) -> None:
    """Squid only talks to programs that it starts, so `handover` sends us its end of the line."""
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        listener.setblocking(False)
        while True:
            helper, _ = await asyncio.get_running_loop().sock_accept(listener)
            with helper:
                _, (line,), _, _ = await asyncio.to_thread(_receive, helper)
                await _converse(socket.socket(fileno=line), judge)


def _receive(helper: socket.socket) -> tuple[bytes, list[int], int, object]:
    helper.settimeout(10)
    return socket.recv_fds(helper, 1, 1)


async def _converse(line: socket.socket, judge: Callable[[str, str], Verdict]) -> None:
    reader, writer = await asyncio.open_connection(sock=line, limit=_LONGEST_LINE)
    try:
        while (question := await reader.readline()).endswith(b"\n"):
            writer.write(answer(question.decode(errors="replace"), judge).encode())
            await writer.drain()
    except ConnectionError:
        pass  # Squid was ended.
    finally:
        writer.close()
