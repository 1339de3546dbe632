"""Visits to previews. Only browsers and curl resolve names under localhost, so these dial loopback."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from websockets.sync.client import connect

from tests.cluster.agent import DIRECT, ok
from tests.waiting import eventually

KEYS = [{"name": "agent", "permissions": ["exec", "files", "executor.run", "ports"]}]
SITE = (Path(__file__).parent / "previewed_site.py").read_text()
# What a browser sends when a person opens a page, and when a script of that page fetches something.
PAGE_LOAD = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "none", "Sec-Fetch-User": "?1"}
FROM_ITS_PAGE = {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Site": "same-origin"}


def listening(agent):
    return {each["port"] for each in ok(agent.get("v1/ports"))["listening"]}


def serve(agent, command, port, seconds=30):
    agent.sh(f"nohup {command} >/tmp/{port}.log 2>&1 &")
    eventually(lambda: port in listening(agent), seconds, every=0.2)


def serve_site(agent, port, address="127.0.0.1"):
    ok(agent.put("files/previewed.py", content=SITE))
    serve(agent, f"python previewed.py {port} {address}", port)


def open_port(agent, port, access="link", **fields):
    return ok(agent.post("v1/ports", json={"port": port, "access": access, **fields}))


class Visitor(httpx.Client):
    def __init__(self, port, key=None, through=None):
        url = urlsplit(port["url"])
        self.id, self.host, self.origin = port["id"], url.netloc, port["url"].rstrip("/")
        self.key_header = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(
            base_url=through or f"http://127.0.0.1:{url.port}",
            headers={"Host": self.host, **self.key_header},
            timeout=90,
            **DIRECT,
        )

    def dial(self):
        return socket.create_connection((self.base_url.host, self.base_url.port), 30)

    def begin(self, path):
        """A connection on which a GET has been sent."""
        (connection := self.dial()).sendall(f"GET {path} HTTP/1.1\r\nHost: {self.host}\r\n\r\n".encode())
        return connection

    def socket(self):
        return connect(f"ws://{self.host}/socket", sock=self.dial(), additional_headers=self.key_header)
