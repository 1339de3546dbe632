"""OpenSSH's ProxyCommand: joins stdin and stdout to a host, by way of the proxy in `https_proxy`."""

import contextlib
import os
import socket
import sys
import threading

from execbay_executor.network.dial import dial
from execbay_executor.protocol.errors import RefusalError

_CHUNK = 256 * 1024


def _send(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, _CHUNK):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)


def main(host: str, port: str) -> None:
    try:
        connection = dial(host, int(port), os.environ.get("https_proxy"))
    except RefusalError as refusal:
        sys.exit(f"execbay: {refusal.message}")
    threading.Thread(target=_send, args=(connection,), daemon=True).start()
    with contextlib.suppress(OSError):
        while data := connection.recv(_CHUNK):
            while data:
                data = data[os.write(1, data) :]


if __name__ == "__main__":
    main(*sys.argv[1:])
