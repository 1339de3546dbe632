"""Previews and forwarding, as a program uses them."""

import contextlib
import hashlib
import json
import os
import random
import socket
import subprocess

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from execbay import AsyncClient, Client, ForbiddenError
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner
from tests.cluster.previews import KEYS, Visitor, listening, open_port, serve, serve_site
from tests.waiting import eventually

MIB = 1024 * 1024
SITE, DIGESTS, NOTHING = 8000, 5432, 8999
OTHER_KEYS = [{"name": "old"}, {"name": "guest", "permissions": ["ports"]}]
# Greets, and answers only after the end of its input.
DIGEST_SERVER = f"""
import hashlib, socketserver
class Digest(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"hello\\n")
        self.wfile.write(hashlib.file_digest(self.rfile, "sha256").hexdigest().encode())
socketserver.ThreadingTCPServer(("127.0.0.1", {DIGESTS}), Digest).serve_forever()
"""


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(keys=KEYS + OTHER_KEYS).running()


@pytest.fixture(scope="module")
def agent(workspace):
    serve_site(agent := workspace.agent(), SITE)
    ok(agent.put("files/digests.py", content=DIGEST_SERVER))
    serve(agent, "python digests.py", DIGESTS)
    return agent


@pytest.fixture
def visit(agent):
    with contextlib.ExitStack() as stack:

        def opened(port=SITE, access="link", key=None, **fields):
            made = open_port(agent, port, access, **fields)
            stack.callback(agent.delete, f"v1/ports/{made['id']}")
            return stack.enter_context(Visitor(made, key))

        yield opened


def is_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(MIB):
            pass
    return True


def digest_through(address, data):
    with socket.create_connection(address, 30) as connection, connection.makefile("rb") as replies:
        assert replies.readline() == b"hello\n"
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return replies.read().decode()


def test_a_port_is_opened_listed_and_ended(agent):
    made = ok(agent.post("v1/ports", json={"port": SITE}))
    listed = ok(agent.get("v1/ports"))

    assert (made["access"], made["listening"]) == ("private", True)
    assert httpx.URL(made["url"]).host.endswith(".previews.localhost")
    assert made in listed["ports"]
    assert {"port": SITE, "address": "127.0.0.1"} in listed["listening"]
    ok(agent.delete(f"v1/ports/{made['id']}"))
    refused(agent.delete(f"v1/ports/{made['id']}"), 404, "port_not_found")
    assert made not in ok(agent.get("v1/ports"))["ports"]


@pytest.mark.parametrize(
    "body", [{}, {"port": 0}, {"port": 65536}, {"port": "80"}, {"port": 80, "access": "all"}]
)
def test_a_bad_request_is_refused(agent, body):
    refused(agent.post("v1/ports", json=body), 422, "invalid_request")


def test_a_key_must_list_the_permission(workspace, visit):
    old = workspace.agent("old")

    refused(old.post("v1/ports", json={"port": SITE}), 403, "forbidden")
    refused(old.get("v1/ports"), 403, "forbidden")
    refused(old.get(f"v1/forward/{SITE}"), 403, "forbidden")
    refused(visit(access="private", key=old.key).get("/"), 403, "forbidden")


def test_every_replica_serves_a_port_at_once(agent):
    with cluster.replica_urls() as urls:
        made = open_port(agent, SITE)
        for url in urls:
            with Visitor(made, through=url) as visitor:
                assert ok(visitor.get("/a%2Fb/../c?d=%20"))["path"].endswith("/c?d=%20")
    ok(agent.delete(f"v1/ports/{made['id']}"))


def test_a_private_port_wants_a_key_which_the_application_never_sees(agent, visit):
    visitor = visit(access="private")
    own = {"Authorization": "Bearer its-own", "Cookie": "execbay_console=a; mine=b; __Host-execbay-preview=c"}

    refused(visitor.get("/"), 401, "unauthorized")
    refused(visitor.get("/", headers={"X-Execbay-Key": os.environ["EXECBAY_KEY"]}), 401, "unauthorized")
    for each in (visitor, visit()):
        assert agent.key not in str(ok(each.get("/", headers={"Authorization": f"Bearer {agent.key}"})))
        assert "authorization" not in ok(each.get("/", auth=("any", agent.key)))["headers"]
    seen = ok(visitor.get("/", headers={"X-Execbay-Key": agent.key, **own}))["headers"]
    assert agent.key not in str(seen)
    assert (seen["authorization"], seen["cookie"]) == ("Bearer its-own", "mine=b")


def test_no_route_of_the_api_answers_at_a_previews_host(agent, visit):
    visitor = visit(access="private", key=agent.key)
    mistyped = visitor.host.replace(".", "0.", 1), f"{visitor.id}-{'0' * 26}.previews.localhost"

    assert ok(visitor.get("/v1/me"))["path"] == "/v1/me"
    for host in mistyped:
        refused(visitor.get("/v1/me", headers={"Host": host}), 404, "port_not_found")


def test_an_application_sees_localhost_unless_the_host_is_kept(visit):
    for visitor, is_kept in ((visit(), False), (visit(keep_host=True), True)):
        seen = ok(visitor.post("/", headers={"Origin": visitor.origin, "X-Forwarded-Host": "forged"}))
        host = visitor.host if is_kept else f"localhost:{SITE}"
        moved = visitor.get("/headers", params={"status": 302, "Location": f"http://localhost:{SITE}/next"})

        assert [seen["headers"][name] for name in ("host", "origin", "x-forwarded-host")] == [
            host,
            f"http://{host}",
            visitor.host,
        ]
        assert moved.headers["location"] == f"{visitor.origin}/next"


def test_large_bodies_pass_both_ways(visit):
    visitor, data = visit(), random.Random(1).randbytes(24 * MIB)
    pieces = (data[start : start + 70_000] for start in range(0, len(data), 70_000))

    assert ok(visitor.put("/", content=data))["sha256"] == hashlib.sha256(data).hexdigest()
    assert ok(visitor.put("/", content=pieces))["sha256"] == hashlib.sha256(data).hexdigest()
    assert visitor.get("/large?mib=48").content == b"".join(bytes([each]) * MIB for each in range(48))
    assert visitor.head("/page").headers["content-length"] == str(len(visitor.get("/page").content))


def test_a_connection_to_the_application_is_kept(visit):
    visitor = visit()

    eventually(lambda: ok(visitor.get("/"))["peer"] == ok(visitor.get("/"))["peer"])


@pytest.mark.parametrize("address", ["0.0.0.0", "::1", "::", "127.0.0.2"])
def test_a_server_on_any_loopback_address_is_reached(agent, visit, address):
    port = 8100 + len(address)
    serve_site(agent, port, address)

    assert ok(visit(port).get("/here"))["path"] == "/here"


def test_a_port_reaches_neither_a_jail_nor_the_pods_own_address(workspace, agent, visit):
    job = ok(agent.submit("python3 -m http.server 8201 --bind 127.0.0.1", timeout=120))
    pod_address = workspace.pod()["status"]["podIP"]
    agent.sh(f"nohup python previewed.py 8202 {pod_address} >/dev/null 2>&1 &")
    for address in ("127.0.0.1:8201", f"{pod_address}:8202"):
        eventually(lambda at=address: agent.run(f"curl -s --noproxy '*' {at}")["exit_code"] == 0, every=0.3)

    assert "jail" in refused(visit(8201).get("/"), 502, "nothing_listens")
    refused(visit(8202).get("/"), 502, "nothing_listens")
    assert not {8201, 8202} & listening(agent)
    ok(agent.delete(f"{agent.project}/executor/jobs/{job['job_id']}"))


def test_a_broken_reply_is_an_error_and_a_cut_one_is_seen_to_be_cut(visit):
    visitor, status = visit(), "HTTP/1.1 200 OK\r\n"

    for text, more in [
        ("", 0),
        ("SSH-2.0\r\n\r\n", 0),
        (f"{status}A: \x01\r\n\r\n", 0),
        (f"{status}A: ", MIB),
    ]:
        refused(visitor.get("/raw", params={"text": text, "more": more}), 502, "bad_application_reply")
    for framing in ("Content-Length: 9\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n9\r\n"):
        with pytest.raises(httpx.TransportError):
            visitor.get("/raw", params={"text": status + framing, "more": 3})
    assert visitor.get("/raw", params={"text": "HTTP/1.0 200 OK\r\n\r\n", "more": 3}).text == "xxx"


@pytest.mark.parametrize("ending", ["revoked", "expired", "deleted"])
def test_the_end_of_a_port_closes_its_connections(workspace, agent, visit, ending):
    visitor = visit(expires_in=8 if ending == "expired" else 600)
    with visitor.socket() as talk, visitor.stream("GET", "/events") as events:
        lines = events.iter_lines()
        talk.send("there?")
        assert (talk.recv(30), next(lines)) == ("there?", "data: tick")

        if ending == "revoked":
            ok(agent.delete(f"v1/ports/{visitor.id}"))
        elif ending == "deleted":
            workspace.kubectl("delete", "workspaceport", visitor.id)

        with pytest.raises(ConnectionClosed):
            talk.recv(30)
        with pytest.raises(httpx.TransportError, match=r"closed|reset"):
            list(lines)
    eventually(lambda: refused(visitor.get("/"), 404, "port_not_found"))
    eventually(lambda: cluster.attempt("get", "workspaceport", visitor.id).returncode, every=0.5)


def test_a_key_that_loses_the_permission_loses_its_ports_and_connections(workspace, agent, visit):
    guest = workspace.agent("guest")
    with (
        Visitor(open_port(guest, SITE)) as its_link,
        visit(access="private", key=guest.key).socket() as talk,
        Client(str(guest.base_url), guest.key) as client,
        client.ports.forward(DIGESTS) as address,
        socket.create_connection(address, 30) as forwarded,
    ):
        ok(its_link.get("/"))
        assert forwarded.recv(6) == b"hello\n"
        workspace.patch(keys=[*KEYS, OTHER_KEYS[0], {"name": "guest"}])
        try:
            with pytest.raises(ConnectionClosed):
                talk.recv(30)
            assert is_closed(forwarded)
            eventually(lambda: refused(its_link.get("/"), 404, "port_not_found"))
        finally:
            workspace.patch(keys=KEYS + OTHER_KEYS)
            eventually(lambda: guest.get("v1/ports").is_success)
            ok(guest.delete(f"v1/ports/{its_link.id}"))


def test_ports_and_headers_have_limits(agent, visit):
    visitor = visit()
    for _ in range(32 - len(ok(agent.get("v1/ports"))["ports"])):
        visit(NOTHING)

    assert "32" in refused(agent.post("v1/ports", json={"port": SITE}), 429, "too_many_ports")
    ok(visitor.get("/", headers={"Long": "x" * 60_000}))
    refused(visitor.get("/", headers={"Long": "x" * 66_000}), 431, "headers_too_large")
    with visitor.dial() as endless:
        endless.sendall(f"GET / HTTP/1.1\r\nHost: {visitor.host}\r\nLong: ".encode())
        with pytest.raises(ConnectionError):
            endless.sendall(b"x" * 32 * MIB)


def test_connections_have_a_limit_and_are_freed_when_visitors_leave(agent):
    serve(agent, """node -e 'require("http").createServer((_, r) => r.write("a")).listen(8300)'""", 8300)
    made = open_port(agent, 8300)
    with cluster.replica_urls() as (url, _), Visitor(made, through=url) as visitor:
        with contextlib.ExitStack() as stack:
            held = [stack.enter_context(visitor.begin("/")) for _ in range(256)]
            assert {each.recv(12) for each in held} == {b"HTTP/1.1 200"}
            assert "256" in refused(visitor.get("/"), 429, "too_many_connections")

        def is_served():
            with visitor.stream("GET", "/") as reply:
                return reply.status_code == 200

        eventually(is_served)
    ok(agent.delete(f"v1/ports/{made['id']}"))


def test_visitors_who_do_not_read_hold_up_nothing_and_fill_no_memory(agent, visit):
    visitor = visit()
    ok(visitor.get("/"))
    before = sum(cluster.api_memory())
    with contextlib.ExitStack() as stack:
        for each in [stack.enter_context(visitor.begin("/large?mib=100000")) for _ in range(8)]:
            assert each.recv(12) == b"HTTP/1.1 200"

        totals = [0]

        def has_stalled():
            totals.append(int(agent.sh("awk '/wchar/ {print $2}' /proc/1/io")))
            return totals[-1] - totals[-2] < 32 * 1024

        eventually(has_stalled, every=0.5)

        assert agent.sh("echo served") == "served"
        ok(visitor.get("/"))
        assert sum(cluster.api_memory()) - before < 100 * MIB


def test_forwarding_carries_plain_tcp_with_each_direction_ending_by_itself(workspace, agent, caplog):
    data = random.Random(2).randbytes(16 * MIB)
    with Client(str(agent.base_url), agent.key) as client:
        with client.ports.forward(DIGESTS) as address:
            assert digest_through(address, data) == hashlib.sha256(data).hexdigest()
        with client.ports.forward(SITE) as (host, port):
            assert len(httpx.get(f"http://{host}:{port}/large?mib=16", timeout=60).content) == 16 * MIB
        with client.ports.forward(NOTHING) as address, socket.create_connection(address, 30) as connection:
            assert connection.recv(1) == b""
    assert "Nothing listens on port 8999" in caplog.text
    with (
        Client(*workspace.credentials("old")) as old,
        pytest.raises(ForbiddenError),
        old.ports.forward(DIGESTS),
    ):
        pass


def test_no_page_can_open_a_forward(agent, visit):
    url = str(agent.base_url.join(f"v1/forward/{DIGESTS}")).replace("http", "ws", 1)
    headers = {"Authorization": f"Bearer {agent.key}"}

    with connect(url, additional_headers=headers) as talk:
        assert talk.recv(30) == b"hello\n"
    with (
        pytest.raises(InvalidStatus, match="403"),
        connect(url, additional_headers=headers, origin=visit().origin),
    ):
        pass
    refused(agent.get(f"v1/forward/{DIGESTS}"), 400, "invalid_header")


def test_no_page_can_use_a_key_that_the_browser_remembers(agent, visit):
    remembered = {"auth": ("any", agent.key), "headers": {"Sec-Fetch-Site": "same-site"}}

    refused(agent.post("v1/restart", **remembered), 403, "forbidden")
    refused(visit(access="private").post("/", **remembered), 403, "forbidden")


async def test_the_sdk_has_it_all(agent):
    async with AsyncClient(str(agent.base_url), agent.key) as client:
        port = await client.ports.open(NOTHING, access="link", expires_in=60)
        assert (port.listening, port in await client.ports.list()) == (False, True)
        assert SITE in [each.port for each in await client.ports.listening()]
        await client.ports.revoke(port.id)
        async with client.ports.forward(SITE) as (host, number), httpx.AsyncClient() as http:
            assert ok(await http.get(f"http://{host}:{number}/here"))["path"] == "/here"


def test_the_command_has_it_all(workspace, agent):
    made = json.loads(as_owner("port", workspace.name, str(SITE), "--link", "--json"))
    assert "The site" in subprocess.check_output(["curl", "-sS", f"{made['url']}page"], text=True)
    listed = as_owner("port", workspace.name)
    assert made["url"] in listed
    assert str(DIGESTS) in listed
    as_owner("port", "--revoke", f"{workspace.name}:{made['id']}")

    command = ["execbay", "forward", workspace.name, f":{DIGESTS}", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as forward:
        try:
            address = ("127.0.0.1", json.loads(forward.stdout.readline())["local_port"])
            assert digest_through(address, b"") == hashlib.sha256().hexdigest()
        finally:
            forward.terminate()
    assert forward.returncode == 143


def test_the_audit_trail_has_a_ports_life_and_not_its_address(agent, visit):
    visitor = visit(access="private", key=agent.key)
    for _ in range(5):
        ok(visitor.get("/a-private-path"))
    ok(agent.delete(f"v1/ports/{visitor.id}"))

    def lines():
        selector = "--selector=app.kubernetes.io/component=api"
        log = cluster.kubectl("logs", selector, "--tail=-1", namespace=cluster.RELEASE_NAMESPACE)
        own = [line for line in log.splitlines() if visitor.id in line]
        assert len(own) == 3
        return log, own

    log, own = eventually(lines, every=0.5)
    assert all(any(f"port.{action}" in line for line in own) for action in ("create", "visit", "revoke"))
    assert visitor.host.split(".")[0] not in log
    assert "a-private-path" not in log
