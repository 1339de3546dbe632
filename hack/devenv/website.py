"""The web server of an outside host. It tells who called, and serves a git repository and packages.

/                  the caller's address, as does any path that is not listed here
/TAG/repo.git      a repository, where TAG is any word
/TAG/simple/       an index with the package `greeting`
/TAG/greeting.tgz  the same for npm
/private-HASH/…    the same, only for a Basic password whose SHA-256 starts with HASH
/TAG/callers       every address from which something else under /TAG/ was asked for, as JSON
"""

import base64
import collections
import hashlib
import io
import json
import socket
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WHEEL = "greeting-1.0-py3-none-any.whl"
_TEST = """import pathlib, unittest

class Readme(unittest.TestCase):
    def test_greets(self):
        self.assertIn("Hello", pathlib.Path("README").read_text())
"""

files: dict[str, bytes] = {}
visits: collections.deque[tuple[str, str]] = collections.deque(maxlen=10_000)


def repository() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@outside.test"]
        Path(folder, "README").write_text("Hello from outside.\n")
        Path(folder, "test_readme.py").write_text(_TEST)
        for arguments in ("init -q -b main", "add .", "commit -q -m Greet", "update-server-info"):
            subprocess.run([*git, *arguments.split()], check=True)
        root = Path(folder, ".git")
        paths = filter(Path.is_file, root.rglob("*"))
        return {f"repo.git/{path.relative_to(root)}": path.read_bytes() for path in paths}


def index() -> dict[str, bytes]:
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("greeting.py", "print('Hello from outside.')\n")
        archive.writestr(
            "greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"
        )
        archive.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greeting-1.0.dist-info/RECORD", "")
    page = f'<!DOCTYPE html><a href="{WHEEL}">{WHEEL}</a>'
    return {"simple/greeting/": page.encode(), f"simple/greeting/{WHEEL}": wheel.getvalue()}


def npm_package() -> dict[str, bytes]:
    contents = {
        "package.json": b'{"name": "greeting", "version": "1.0.0"}',
        "index.js": b"console.log('Hello from outside.')",
    }
    with tarfile.open(fileobj=(package := io.BytesIO()), mode="w:gz") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return {"greeting.tgz": package.getvalue()}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        caller = self.client_address[0].removeprefix("::ffff:")
        tag, _, name = self.path.partition("?")[0].lstrip("/").partition("/")
        if tag.startswith("private-") and not self.password_hash().startswith(tag.removeprefix("private-")):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="outside"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        if name == "callers":
            body = json.dumps(sorted({address for each, address in list(visits) if each == tag})).encode()
        else:
            visits.append((tag, caller))
            body = files.get(name, caller.encode())
        missing = name.startswith(("repo.git/", "simple/")) and name not in files
        self.send_response(404 if missing else 200)
        self.send_header("Content-Type", "text/html" if name.endswith("/") else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def password_hash(self) -> str:
        credentials = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        return hashlib.sha256(credentials.partition(b":")[2]).hexdigest()


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = socket.SOMAXCONN

    def server_bind(self) -> None:
        # The inherited method looks up the host's name, and an outside host has no resolver.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)


if __name__ == "__main__":
    files.update(repository() | index() | npm_package())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[1])
    secure = Server(("::", 443), Handler)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    Server(("::", 80), Handler).serve_forever()
