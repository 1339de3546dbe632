"""Traefik as the cluster's ingress controller. It runs on the node, and listens on its loopback."""

import contextlib
import select
import socket
import socketserver
import subprocess
import threading

import pytest
import yaml

from devenv.commands.test import INGRESS_TOOLS

# The cluster's resolver has it as 127.0.0.1.
HOST = "loopback.test"
PREVIEWS = "previews.test"
# What a pod sees of the node.
ADDRESS = "10.244.0.1"
# Scaled down from its default of 60.
READ_SECONDS = 3
# An entry point as docs/ingress.md wants it.
PATIENT_PORT = 8443
CURL = INGRESS_TOOLS.bin / "curl"


def make_certificate(folder):
    """Returns its file, and the key's."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST},DNS:*.{PREVIEWS}"]
    # rustls, in E2B's SDK, takes no authority's certificate for a server's.
    names += ["-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


@contextlib.contextmanager
def running(namespace, folder):
    if not (program := INGRESS_TOOLS.bin / "traefik").exists():
        pytest.skip("Traefik is not installed")

    def entry_point(port, read_timeout):
        timeouts = {"respondingTimeouts": {"readTimeout": read_timeout}}
        return {"address": f"127.0.0.1:{port}", "transport": timeouts}

    settings = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "log": {"level": "INFO"},
        "entryPoints": {
            "web": entry_point(80, f"{READ_SECONDS}s"),
            "websecure": entry_point(443, f"{READ_SECONDS}s"),
            "patient": entry_point(PATIENT_PORT, "3600s"),
        },
        "providers": {"providersThrottleDuration": "100ms", "kubernetesIngress": {"namespaces": [namespace]}},
    }
    (file := folder / "traefik.yaml").write_text(yaml.safe_dump(settings))
    with subprocess.Popen([program, f"--configFile={file}"]) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def wildcard_proxy():
    """Stands in for a wildcard in DNS. Yields its URL and the hosts asked for, and dials only Traefik."""

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            target = self.rfile.readline().split()[1].decode()
            while self.rfile.readline().strip():
                pass
            asked.add(target)
            if not target.endswith(f".{PREVIEWS}:443"):
                return
            with (
                socket.create_connection(("127.0.0.1", 443)) as traefik,
                contextlib.suppress(ConnectionError),
            ):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {traefik: self.connection, self.connection: traefik}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    asked = set()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()
