"""An HTTPS server that wants a token, at the node's address in the test network. It keeps each request."""

import base64
import contextlib
import gzip
import hashlib
import json
import os
import secrets
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, unquote

from devenv import website

HOST, ADDRESS = "node.test", "198.51.100.1"
MIB = 1 << 20


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self.route, _, self.query = self.path.partition("?")
        pieces = self.pieces()
        if self.route == "/api/sink":
            return self.reply(str(sum(map(len, pieces))).encode())
        self.body = b"".join(pieces)
        self.server.asked.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers))
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        given = base64.b64decode(given).decode().partition(":")[2] if scheme == "Basic" else given
        self.token = self.headers.get("x-api-key", given)
        if self.token not in self.server.tokens:
            return self.reply(b"Who are you?", 401)
        return getattr(self, f"serve_{self.route.split('/')[1]}", self.serve_api)()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_TRACE = answer  # noqa: N815

    def pieces(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        left = int(self.headers.get("Content-Length", 0))
        while left:
            if not (piece := self.rfile.read(min(left, MIB))):
                raise ConnectionError
            left -= len(piece)
            yield piece

    def reply(self, body, status=200, **headers):
        """A body that is not bytes is sent in chunks."""
        is_whole = isinstance(body, bytes)
        self.send_response(status)
        framing = {"Content-Length": len(body)} if is_whole else {"Transfer-Encoding": "chunked"}
        for name, value in (framing | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "HEAD":
            return
        for piece in [body] if is_whole else body:
            self.wfile.write(piece if is_whole else b"%x\r\n%s\r\n" % (len(piece), piece))
        if not is_whole:
            self.wfile.write(b"0\r\n\r\n")

    def serve_api(self):
        token, asked = self.token, {name: each[0] for name, each in parse_qs(self.query).items()}
        login = base64.b64encode(f"user:{token}".encode()).decode()
        echo = f"plain {token} quoted {quote(token, safe='')} login {login} end".encode()
        match self.route.rpartition("/")[2]:
            case "echo":
                self.reply(echo, X_Echo=token, Set_Cookie="session=opened")
            case "echo-slowly":
                self.reply(bytes([each]) for each in echo)
            case "echo-packed":
                self.reply(gzip.compress(echo), Content_Encoding=asked["as"])
            case "echo-badly":
                self.wfile.write(b"HTTP/1.1 %s\r\n\r\n" % token.encode())
            case "redirect":
                self.reply(b"", 307, Location=asked["to"], Link=f'<{asked["to"]}>; rel="next"')
            case "large":
                self.reply(bytes(MIB) for _ in range(int(asked["mib"])))
            case "bomb":
                self.reply(gzip.compress(bytes(128 * MIB), 1), Content_Encoding="gzip")
            case "cut":
                self.reply(self.cut_short())
            case "held":
                self.server.go_on.wait(60)
                self.reply(b"at last")
            case _:
                self.reply(hashlib.sha256(token.encode() + self.body).hexdigest().encode())

    def cut_short(self):
        yield b"The first half\n"
        raise ConnectionError

    def serve_git(self):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.server.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "agent",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": self.route.removeprefix("/git"),
            "QUERY_STRING": self.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], env=env, input=self.body)
        head, _, body = output.partition(b"\r\n\r\n")
        self.reply(body, **dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def serve_pypi(self):
        if self.route == "/pypi/simple/greeting/":
            page = f'<!DOCTYPE html><a href="/pypi/files/{website.WHEEL}">{website.WHEEL}</a>'
            self.reply(page.encode(), Content_Type="text/html")
        elif self.route == f"/pypi/files/{website.WHEEL}":
            self.reply(website.index()[f"simple/greeting/{website.WHEEL}"])
        else:
            self.reply(b"", 404)

    def serve_npm(self):
        name, package = "@acme/greeting", self.server.npm_package
        tarball = f"/npm/{name}/-/greeting-1.0.0.tgz"
        if unquote(self.route) == f"/npm/{name}":
            dist = {"tarball": self.server.url + tarball, "shasum": hashlib.sha1(package).hexdigest()}
            versions = {"1.0.0": {"name": name, "version": "1.0.0", "dist": dist}}
            listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
            self.reply(json.dumps(listing).encode(), Content_Type="application/json")
        else:
            self.reply(*((package, 200) if self.route == tarball else (b"", 404)))

    def serve_model(self):
        lines = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in self.events())
        self.reply(lines, Content_Type="text/event-stream")

    def events(self):
        """The second word comes only once the test has seen the first."""
        usage = {"input_tokens": 1, "output_tokens": 2}
        message = {"id": "1", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield {"type": "message_start", "message": message | {"model": json.loads(self.body)["model"]}}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        for word in ("Good", "morning"):
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
            self.server.go_on.wait(120)
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
        yield {"type": "message_stop"}

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__((ADDRESS, 0), Handler)
        self.folder, self.url = folder, f"https://{HOST}:{self.server_port}"
        self.tokens, self.asked, self.go_on = set(), [], threading.Event()
        self.npm_package = website.npm_package()["greeting.tgz"]
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={HOST}"
        files = ["-addext", f"subjectAltName=DNS:{HOST}", "-keyout", key, "-out", certificate]
        subprocess.run(["openssl", *words.split(), *files], check=True, capture_output=True)
        self.authority = certificate.read_text()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def new_token(self):
        """With characters that each encoding changes."""
        self.tokens.add(token := f"mark/{secrets.token_hex(16)}+=")
        return token

    def handle_error(self, *_):
        """Tests end connections halfway on purpose."""


@contextlib.contextmanager
def running(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()
