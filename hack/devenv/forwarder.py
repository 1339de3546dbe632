"""Carries connections from the host's loopback to the same port in the cluster's network.

It runs in the cluster. Its standard input is a listening socket that was made on the host, and a socket
stays in the network where it was made.
"""

import os
import resource
import socket
import sys
import threading
from contextlib import suppress

PIPE_SIZE = 1 << 16


def copy(source: socket.socket, sink: socket.socket) -> None:
    if sys.platform != "linux":
        raise NotImplementedError("splice is a call of Linux")
    read_end, write_end = os.pipe()
    try:
        # Spliced bytes never leave the kernel.
        while pending := os.splice(source.fileno(), write_end, PIPE_SIZE):
            while pending:
                pending -= os.splice(read_end, sink.fileno(), pending)
    except OSError:
        pass  # A reset. What the other direction holds, such as an early refusal, is still delivered.
    finally:
        os.close(read_end)
        os.close(write_end)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def forward(client: socket.socket) -> None:
    with client, suppress(OSError), socket.create_connection(client.getsockname()) as service:
        for end in (client, service):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=copy, args=(service, client), daemon=True)
        replies.start()
        copy(client, service)
        replies.join()


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    listener = socket.socket(fileno=sys.stdin.fileno())
    while True:
        client, _ = listener.accept()
        threading.Thread(target=forward, args=(client,), daemon=True).start()


if __name__ == "__main__":
    main()
