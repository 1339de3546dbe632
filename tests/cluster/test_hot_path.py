"""Counts the API's Python calls for one command. Unlike a time, that does not depend on the machine."""

import asyncio
import json
import sys
from types import SimpleNamespace

from execbay_api.app import build_site
from execbay_api.core.settings import Settings
from execbay_api.services import Services
from execbay_kube.background import vital_tasks
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.in_process import connected

# Raise it only for a reason that is worth the time of every command.
MOST_CALLS = 390


async def run_true(site, key):
    headers = {"host": "api", "authorization": f"Bearer {key}", "content-type": "application/json"}
    scope = {
        "type": "http",
        "method": "POST",
        "scheme": "http",
        "path": "/v1/exec",
        "raw_path": b"/v1/exec",
        "query_string": b"",
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
        "execbay.wire": SimpleNamespace(hold_head=lambda: None),
    }
    sent = []

    async def receive():
        return {"type": "http.request", "body": b'{"command": "true"}'}

    async def send(message):
        sent.append(message)

    await site(scope, receive, send)
    return sent[-1]["body"]


async def calls_of(work):
    count = 0

    def note(frame, event, _):
        nonlocal count
        count += event == "call"

    sys.setprofile(note)
    try:
        reply = await work
    finally:
        sys.setprofile(None)
    assert json.loads(reply).get("exit_code") == 0, reply
    return count


def test_a_command_takes_few_python_calls(workspace):
    workspace.agent().sh("true")
    key = workspace.agent().key
    settings = Settings(
        public_url="http://api", release_namespace=cluster.RELEASE_NAMESPACE, namespaces=[workspace.namespace]
    )

    async def fewest():
        async with connected() as connection, vital_tasks() as launch:
            site = build_site(services := Services(connection, settings))
            services.start(launch)
            await asyncio.gather(*(cache.loaded() for cache in services.caches.in_use))
            # The others were interrupted, by a watch or a ping.
            return min([await calls_of(run_true(site, key)) for _ in range(40)])

    assert asyncio.run(fewest()) <= MOST_CALLS


def test_the_short_way_answers_as_the_full_route_does(workspace):
    """A query sends a request the long way."""

    def both(**request):
        replies = [workspace.agent().post(f"v1/exec{query}", **request) for query in ("", "?long")]
        return [(each.status_code, each.headers["content-type"], each.json()) for each in replies]

    bodies = [b"", b"null", b"[]", b"7", b"{}", b"{", b'{"command": 1, "x": 2}', b'{"argv": [1], "wait": 99}']
    for body in bodies:
        short, full = both(content=body, headers={"Content-Type": "application/json"})
        assert short == full
        assert short[0] in (400, 422)

    short, full = both(json={"command": "echo é", "split": True}, headers={"Idempotency-Key": "both ways"})
    assert short == full
    assert ok(workspace.agent().get(f"v1/sessions/{short[2]['id']}"))["stdout"] == "é\n"
