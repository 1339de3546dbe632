"""The operator tells a team's webhook of each access request."""

import contextlib
import http.server
import json
import threading

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@contextlib.contextmanager
def webhook(statuses):
    """Yields the bodies that arrive. The operator's URL for it has a secret in its path."""
    received = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0) if statuses else 204)
            self.end_headers()

    def set_url(assignment):
        cluster.kubectl("set", "env", "deployment/execbay-operator", assignment, namespace="execbay")
        cluster.kubectl("rollout", "status", "deployment/execbay-operator", namespace="execbay")

    node = cluster.component_pods("operator")[0]["status"]["hostIP"]
    try:
        server = http.server.HTTPServer((node, 0), Receiver)
    except OSError:
        pytest.skip("the tests do not run in the node's network")
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            set_url(f"EXECBAY_WEBHOOK_URL=http://{node}:{server.server_port}/hook-secret")
            yield received
        finally:
            server.shutdown()
            set_url("EXECBAY_WEBHOOK_URL-")


def test_a_webhook_is_told_until_it_accepts(new_workspace):
    agent = (workspace := new_workspace(plan="solo", image=BUSYBOX, egress={"allow": []})).agent()
    with webhook([500]) as received:
        request = ok(agent.ask("executor.start", reason="<!channel>"))

        eventually(lambda: cluster.get("accessrequest", request["id"])["metadata"].get("annotations"))
        first, second = received
        assert first == second
        assert (first["id"], first["reason"]) == (request["id"], "<!channel>")
        assert first["text"].endswith(f"{workspace.url}/console")
        assert "channel" not in first["text"]
        asked = ok(agent.ask("egress.allow", host="asked.test"))
        told = eventually(lambda: next((each for each in received if each["id"] == asked["id"]), None))
        assert (first["host"], told["host"], "asked.test" in told["text"]) == (None, "asked.test", False)
        log = cluster.kubectl("logs", "deployment/execbay-operator", namespace="execbay")
        assert ("answered 500" in log, "hook-secret" in log) == (True, False)
