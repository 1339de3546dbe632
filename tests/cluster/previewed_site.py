"""The application behind the tests' previews. It runs in a workspace, and takes `PORT [ADDRESS]`."""

import base64
import hashlib
import json
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

MIB = 1024 * 1024
seen = []


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        url = urlsplit(self.path)
        self.query = parse_qsl(url.query)
        self.given = dict(self.query)
        seen.append([self.command, url.path, self.headers.get("cookie")])
        getattr(self, "at" + url.path.replace("/", "_"), self.echo)()

    do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815

    def head(self, status, *headers):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, *headers):
        self.head(status, ("Content-Length", len(body)), *headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        if "transfer-encoding" in self.headers:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers.get("content-length", 0))
        while left and (data := self.rfile.read(min(left, MIB))):
            left -= len(data)
            yield data

    def echo(self):
        digest = hashlib.sha256()
        for data in self.body():
            digest.update(data)
        headers = {name.lower(): value for name, value in self.headers.items()}
        facts = {"method": self.command, "path": self.path, "headers": headers, "sha256": digest.hexdigest()}
        self.reply(json.dumps({**facts, "peer": self.client_address[1]}).encode())

    def at_page(self):
        self.reply(b"<!doctype html><title>Site</title><h1>The site</h1>", 200, ("Content-Type", "text/html"))

    def at_seen(self):
        self.reply(json.dumps(seen).encode())

    def at_headers(self):
        """Answers with each pair of the query as a header."""
        self.reply(b"", int(self.given.get("status", 200)), *self.query)

    def at_large(self):
        self.head(200, ("Content-Length", int(self.given["mib"]) * MIB))
        for number in range(int(self.given["mib"])):
            self.wfile.write(bytes([number % 256]) * MIB)

    def at_events(self):
        self.head(200, ("Content-Type", "text/event-stream"), ("Connection", "close"))
        while True:
            self.wfile.write(b"data: tick\n\n")
            time.sleep(float(self.given.get("every", 3600)))

    def at_raw(self):
        self.wfile.write(self.given["text"].encode() + b"x" * int(self.given.get("more", 0)))
        self.close_connection = True

    def at_socket(self):
        """Echoes short WebSocket messages."""
        key = self.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.head(101, ("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", accept))
        self.close_connection = True
        while start := self.rfile.read(6):
            data = bytes(byte ^ start[2 + at % 4] for at, byte in enumerate(self.rfile.read(start[1] & 127)))
            self.wfile.write(bytes([start[0], len(data)]) + data)
            if start[0] & 15 == 8:
                break

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


if __name__ == "__main__":
    address = [*sys.argv, "127.0.0.1"][2]
    Server.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
    Server((address, int(sys.argv[1])), Site).serve_forever()
