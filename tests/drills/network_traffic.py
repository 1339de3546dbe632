"""Steady calls into a workspace's ports and its jail, and out of it with credentials."""

import random

import httpx

from tests.cluster.previews import Visitor
from tests.drills import checks
from tests.drills.traffic import BrokenError, Flow, Logging

MAX_USES = 1_000_000
PORT = 8000
ECHO_SERVER = f"""
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) < length:
            raise ConnectionError
        self.send_response(200)
        self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write(body)

ThreadingHTTPServer(("127.0.0.1", {PORT}), Echo).serve_forever()
"""
_BROKEN_CONNECTION = {"ConnectError", "ReadError", "WriteError", "RemoteProtocolError"}


class Echoes(Flow):
    pause = 0.5

    def echo(self, http):
        """A connection may break, but a whole reply is the right one."""
        reply = http.post("/", content=(sent := random.randbytes(200_000)))
        if not reply.is_success:
            raise BrokenError(reply.headers.get("X-Execbay-Error", reply.status_code), reply.text[:400])
        self.judge(checks.BYTES, checks.changed(sent, reply.content))


class Previews(Echoes):
    """One link lasts through all faults. Every fifth round also opens a private port, and revokes it."""

    kinds = ("previews", "opened ports")
    # The SDK does not repeat the opening of a port, and nothing repeats a visit.
    documented = {
        *_BROKEN_CONNECTION,
        *("UnreachableError", "cluster_unreachable", "executor_unreachable", "bad_application_reply"),
    }
    link = None

    def round(self, client, number):
        self.link = self.link or client.ports.open(PORT, access="link", expires_in=86400)
        with Visitor(self.link.model_dump()) as visitor:
            self.echo(visitor)
        self.successes["previews"] += 1
        if number % 5 == 0:
            port = client.ports.open(PORT, expires_in=600)
            with Visitor(port.model_dump(), self.credentials[1]) as visitor:
                self.echo(visitor)
            client.ports.revoke(port.id)
            self.successes["opened ports"] += 1


class Forwards(Echoes):
    kinds, documented = ("forwards",), _BROKEN_CONNECTION

    def round(self, client, number):
        with (
            client.ports.forward(PORT) as (host, port),
            httpx.Client(
                base_url=f"http://{host}:{port}", timeout=150, trust_env=False, verify=False
            ) as http,
        ):
            self.echo(http)
        self.successes["forwards"] += 1


class Credentials(Flow):
    """Calls a server through two stand-ins. One has uses to spare, and the other has one use in all."""

    kinds, pause = ("stand-ins", "refused uses"), 0.7
    documented = {"gateway_away"}

    def __init__(self, scene, label, credentials, server):
        super().__init__(scene, label, credentials)
        self.server = server

    def call(self, client, url):
        result = client.run(f"curl -sS -m 20 -i {url} 2>&1 | tee -a replies")
        head = self.heard(result.output).lower()
        if not head.startswith("http/") or "execbay-refused: unavailable" in head:
            raise BrokenError("gateway_away", result.output)
        return head

    def asked(self, name):
        return [each.path for each in list(self.server.asked) if each.path.startswith(f"/api/{name}/")]

    def round(self, client, number):
        if not (reply := self.call(client, f"$COUNTED/echo?{number}")).startswith("http/1.1 200"):
            raise BrokenError("refused", reply)
        self.successes["stand-ins"] += 1
        if number % 3 == 0:
            self.successes["refused uses"] += "secret_used_up" in self.call(client, f"$SINGLE/echo?{number}")
            self.audit(client)

    def audit(self, client):
        made = self.asked("counted")
        (grant,) = next(
            each for each in self.heard(client.me()).credentials if each.name == "counted"
        ).secrets
        self.judge(checks.USES, checks.uncounted(len(made), MAX_USES - grant["uses_left"]))
        self.judge(checks.USES, checks.over_limit(self.asked("single"), 1))
        self.judge(checks.ONCE, checks.repeated(made))


class Jobs(Logging):
    """Each prints a counted secret in the jail."""

    kinds, pause = ("jobs",), 1.5
    documented = {"outcome_unknown", "executor_unreachable"}

    def __init__(self, scene, label, credentials, ref):
        super().__init__(scene, label, credentials)
        self.ref = ref

    def round(self, client, number):
        script = f"echo {self.line(number)} >>/work/jobs.log && echo $TOKEN && sleep 0.3"
        job = self.heard(client.jobs.run(script, env={"TOKEN": self.ref}, network=False))
        if job.exit_code:
            raise BrokenError(f"exit {job.exit_code}", job.output)
        self.acknowledged.append(self.line(number))
        self.successes["jobs"] += 1

    def read_log(self, client):
        log = client.jobs.run("cat /work/jobs.log", network=False).output
        (grant,) = (each for each in client.me().secrets if each["ref"] == self.ref)
        self.judge(checks.USES, checks.uncounted(len(log.split()), MAX_USES - grant["uses_left"]))
        return log


class Logins(Logging):
    """OpenSSH, into the jail."""

    kinds, pause = ("SSH logins",), 2
    documented = {"ssh_ended"}

    def __init__(self, scene, label, credentials, login):
        super().__init__(scene, label, credentials)
        self.login = login

    def ssh(self, script, given=""):
        result = self.login.ssh(script, "-oServerAliveInterval=30", stdin=given)
        if result.returncode:
            # OpenSSH's own status, and that of a command which execbay refuses.
            code = "ssh_ended" if result.returncode in (255, 126) else f"exit {result.returncode}"
            raise BrokenError(code, result.stderr)
        return self.heard(result.stdout)

    def round(self, client, number):
        given = random.randbytes(50_000).hex()
        returned = self.ssh(f"echo {self.line(number)} >>/work/ssh.log && sleep 0.3 && cat", given)
        self.judge(checks.BYTES, checks.changed(given.encode(), returned.encode()))
        self.acknowledged.append(self.line(number))
        self.successes["SSH logins"] += 1

    def read_log(self, client):
        return self.ssh("cat /work/ssh.log")
