import socket

from prometheus_client import start_http_server

PORT = 9090


def serve() -> None:
    """On a port of their own, which no Ingress leads to."""
    start_http_server(PORT, addr="::" if socket.has_dualstack_ipv6() else "0.0.0.0")
