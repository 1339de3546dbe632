"""The helper that Squid starts. It gives its line to the gateway's own process, and waits until that ends."""

import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as gateway:
        gateway.connect(sys.argv[1])
        socket.send_fds(gateway, [b"."], [sys.stdin.fileno()])
        gateway.recv(1)
