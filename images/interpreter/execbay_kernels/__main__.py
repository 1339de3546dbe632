"""Starts the server unless it runs, and prints its token.

Previews and forwards reach the loopback too. The token keeps the server to those who may run this command.
"""

import fcntl
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path
from typing import IO

PORT = 49999
# In memory, so that no snapshot holds it.
FOLDER = Path("/dev/shm/execbay-kernels")


def main() -> None:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    with (FOLDER / "turn").open("w") as turn, (FOLDER / "token").open("a+") as token:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            # The server inherits this lock, and holds it for as long as it lives.
            fcntl.flock(token, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pass
        else:
            _start_server(token)
    print((FOLDER / "token").read_text())


def _start_server(token: IO[str]) -> None:
    """It is handed a socket that listens already, so nobody has to wait for it to load."""
    try:
        listener = socket.create_server(("127.0.0.1", PORT), backlog=256)
    except OSError as error:
        sys.exit(f"Port {PORT} is not free: {os.strerror(error.errno or 0)}.")
    token.truncate(0)
    token.write(secrets.token_hex(16))
    token.flush()
    with listener, (FOLDER / "log").open("w") as log:
        subprocess.Popen(
            [sys.executable, "-I", "-m", "execbay_kernels.server", str(listener.fileno()), FOLDER],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno(), token.fileno()],
            start_new_session=True,
        )


main()
