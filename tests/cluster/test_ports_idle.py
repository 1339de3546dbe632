"""What a preview does to a workspace that starts on demand. It is made and used with an account's key."""

import contextlib
import os
import threading
import time

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from execbay import Account
from tests.cluster.agent import Agent, ok, refused
from tests.cluster.previews import FROM_ITS_PAGE, KEYS, PAGE_LOAD, SITE, Visitor, open_port
from tests.waiting import eventually

IDLE_SECONDS = 3
SETUP = f"cat >/tmp/previewed.py <<'END'\n{SITE}\nEND\nnohup python /tmp/previewed.py 8000 >/dev/null 2>&1 &"


@contextlib.contextmanager
def polling(visitor):
    """As the script of a tab that was left open does."""
    over = threading.Event()

    def poll():
        while not over.wait(0.3):
            with contextlib.suppress(httpx.TransportError):
                visitor.get("/", headers=FROM_ITS_PAGE)

    (thread := threading.Thread(target=poll)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def test_only_a_private_visit_wakes_a_workspace_and_a_forgotten_tab_lets_it_sleep(new_workspace):
    workspace = new_workspace(keys=KEYS, start="OnDemand", idleTimeout=f"{IDLE_SECONDS}s", setup=SETUP)
    agent = workspace.agent()
    workspace.await_condition("Running", "False", "Idle")
    with (
        Visitor(open_port(agent, 8000)) as link,
        Visitor(open_port(agent, 8000, "private"), agent.key) as own,
    ):
        page = link.get("/", headers={**PAGE_LOAD, "Accept": "text/html"})
        assert (page.status_code, "The workspace is stopped" in page.text) == (503, True)
        refused(own.get("/", headers=FROM_ITS_PAGE), 503, "executor_not_ready")
        assert ok(agent.get("v1/ports"))["listening"] == []
        assert workspace.get("executor")["spec"]["replicas"] == 0

        eventually(lambda: own.get("/", headers=PAGE_LOAD).is_success, 120)
        loaded_at = time.monotonic()

        with polling(own), link.socket() as talk, pytest.raises(ConnectionClosed):
            talk.recv(90)
        # The tab's own traffic counted for four idle timeouts.
        assert time.monotonic() - loaded_at > 3 * IDLE_SECONDS
        with polling(own):
            workspace.await_condition("Running", "False", "Idle")
        assert workspace.get("executor")["spec"]["replicas"] == 0


def test_an_accounts_key_opens_and_visits_the_ports_of_its_workspaces():
    url, key = os.environ["EXECBAY_URL"].partition("/w/")[0], os.environ["EXECBAY_ACCOUNT_KEY"]
    with Account(url, key) as account, account.create() as client, Agent(url, key) as at_the_root:
        client.run(SETUP)
        port = client.ports.open(8000)
        with Visitor(port.model_dump(), key) as visitor:
            assert key not in str(eventually(lambda: ok(visitor.get("/"))))
        refused(at_the_root.get("v1/ports"), 404, "workspace_not_found")
