"""A removal whose answer is lost has happened, though the retry finds nothing to remove."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import execbay

REMOVALS = {
    "a file": lambda client, _: client.files.delete("a"),
    "a link": lambda client, _: client.links.revoke("a"),
    "a port": lambda client, _: client.ports.revoke("a"),
    "an SSH session": lambda client, _: client.ssh.revoke("a"),
    "a snapshot": lambda client, _: client.snapshots.delete("a"),
    "an account's snapshot": lambda _, account: account.snapshots.delete("a"),
    "a workspace": lambda _, account: account.delete("a"),
}


class LosesItsFirstAnswer(BaseHTTPRequestHandler):
    def do_DELETE(self):
        self.server.calls += 1
        if self.server.calls > 1:
            self.send_response(404)
            self.end_headers()
            self.wfile.write(b'{"error": "not_found", "message": "There is none."}')

    def log_message(self, *_):
        pass


@pytest.fixture
def callers():
    with HTTPServer(("127.0.0.1", 0), LosesItsFirstAnswer) as server:
        server.calls, url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with (
            execbay.Client(f"{url}/w/team/demo", "xb_team_demo_random") as client,
            execbay.Account(url, "xa_team_acme_random") as account,
        ):
            yield client, account
        server.shutdown()


@pytest.mark.parametrize("what", REMOVALS)
def test_only_a_removal_that_was_never_in_doubt_is_not_found(callers, what):
    REMOVALS[what](*callers)

    with pytest.raises(execbay.NotFoundError):
        REMOVALS[what](*callers)
