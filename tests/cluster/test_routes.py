"""Every route, with every kind of principal. route_table.py says who gets in."""

import re
import secrets

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from execbay_api.app import build_app
from execbay_api.core.settings import Settings
from execbay_api.services import Services
from tests.cluster import accounts, network, oauth, people, previews
from tests.cluster import kubectl as cluster
from tests.cluster import route_table as table
from tests.cluster.accounts import public_url
from tests.cluster.agent import ok
from tests.cluster.route_table import NOBODY, OWNER, PRINCIPALS, TABLE, VIEWER
from tests.cluster.tools import rpc
from tests.cluster.workspaces import Workspace

pytestmark = network.needs_outside

PERMISSIONS = ["exec", "files", "links", "executor.run", "snapshots", "ports"]
# A route without a list of methods.
METHODS = {"/mcp": ["POST"], "/static": ["GET"], "/static/reference": ["GET"]}
# These go last, in the table's order, so that no other call waits for a start.
DISTURBING = ("/restart", "/reset", "/stop", "/suspend", "/resume")
# A refusal that leaves a body unread may close its connection.
NO_REUSE = httpx.Limits(max_keepalive_connections=0)
SIGN_IN_FORM = re.compile(r'<title>Sign in\b|action="[^"]*/sign-in\b')
# It is a 404, so that it tells nothing of which accounts exist.
NOT_A_MEMBER = re.compile("not a member of this account|None of your accounts")


class Scene:
    """A running workspace of an account, and one principal of each kind."""

    def __init__(self, make, http):
        self.http = http
        self.team = f"team-{secrets.token_hex(3)}"
        template = make.template(workspace={"keys": [{"name": "agent", "permissions": PERMISSIONS}]})
        self.account = make.account(templates=[template], members=self._members(self.team))
        make.account(members=self._members(f"other-{self.team}")).key()
        made = self.account.create()
        self.workspace = Workspace(made["name"])
        self.url = self.workspace.url
        self.agent = self.account.at(made["name"], made["key"])
        self.agent.sh("setsid httpd -p 127.0.0.1:8000")
        self.port = previews.open_port(self.agent, 8000, "private")["id"]
        self.consent = oauth.Connector(f"{self.url}/mcp").query()
        self._sessions = {}
        self._keys = {
            table.ACCOUNT_KEY: self.account.key(),
            table.WORKSPACE_KEY: made["key"],
            table.TOKEN: oauth.token_for(self.workspace),
        }

    @staticmethod
    def _members(team):
        return [{"group": team, "role": "Owner"}, {"group": f"{team}-viewers", "role": "Viewer"}]

    def headers(self, principal):
        if principal == NOBODY:
            return {}
        if key := self._keys.get(principal):
            return {"Authorization": f"Bearer {key}"}
        if principal not in self._sessions:
            group = {OWNER: self.team, VIEWER: f"{self.team}-viewers"}.get(principal, f"other-{self.team}")
            self._sessions[principal] = people.session_for(f"{group}@example.com", [group])
        return people.headers_of(self._sessions[principal])

    def forget_sessions(self):
        self._sessions.clear()

    def address(self, route, **own):
        """What a path names does not exist, unless a refusal would be mistaken for that."""
        known = {"namespace": self.account.namespace, "account": self.account.name, "port": "9"}
        known |= {"project_id": self.workspace.name, "action": "extend"}
        known |= {"id": self.port} if "/browser/ports/" in route.path else {}
        path = re.sub(r"{(\w+)[^}]*}", lambda part: (known | own).get(part[1], "nothing"), route.path)
        path += "/logo.svg" * path.startswith("/static")
        query = f"?account={self.account.namespace}/{self.account.name}" * (path == "/console/password")
        return (self.url if route.place == table.BASE else public_url()) + path + query


@pytest.fixture(scope="module")
def scene():
    with accounts.made() as make, httpx.Client(trust_env=False, timeout=90, limits=NO_REUSE) as http:
        yield Scene(make, http)


def send(scene, route, principal, **own):
    """A body that no route accepts keeps whoever gets in from changing much."""
    headers = {"Origin": public_url(), "Depth": "0", **scene.headers(principal)}
    body = rpc("ping") if route.path == "/mcp" else {"no such field": 1}
    options = {"json": body} if route.method in ("POST", "PATCH") else {}
    url = scene.address(route, **own)
    if route.path == "/console/connect":
        url = httpx.URL(url, params=scene.consent)
        options = {"data": {"token": headers.get("X-CSRF-Token", "")}} if options else {}
    # The client's own request would add the cookies that it has been sent.
    return scene.http.send(httpx.Request(route.method, url, headers=headers, **options))


def is_refusal(reply):
    return bool(
        reply.status_code in (401, 403)
        or (reply.status_code == 404 and NOT_A_MEMBER.search(reply.text))
        or SIGN_IN_FORM.search(reply.text)
        or reply.headers.get("location", "").startswith("/console/sign-in")
    )


def test_the_table_has_every_route_and_no_other():
    app = build_app(Services(None, Settings(public_url="http://localhost", release_namespace="execbay")))
    served = {
        (method, each.path)
        for each in iter_route_contexts(app.routes)
        for method in getattr(each, "methods", None) or METHODS[each.path]
    }

    assert served == {(route.method, route.path) for route in TABLE}


def test_each_route_lets_in_exactly_those_whom_it_is_for(scene):
    wrong = []
    for route in sorted(TABLE, key=lambda each: each.path.endswith(DISTURBING)):
        replies = {principal: send(scene, route, principal) for principal in PRINCIPALS}
        statuses = {principal: reply.status_code for principal, reply in replies.items()}
        admitted = {principal for principal, reply in replies.items() if not is_refusal(reply)}
        is_right = len(set(statuses.values())) == 1 if route.admitted is None else admitted == route.admitted
        if not is_right or 500 in statuses.values():
            wrong.append(f"{route}: lets in {sorted(admitted)}, {statuses}")
        if "sign-out" in route.path:
            scene.forget_sessions()

    assert not wrong, "\n".join(wrong)


def test_a_viewer_reads_no_file_and_no_output_at_any_route(scene):
    marker = secrets.token_hex(8)
    scene.agent.put("files/seen", content=f"# {marker}\n")
    command = scene.agent.run("cat seen")["id"]

    def showing(principal):
        readable = (route for route in TABLE if route.method == "GET" and route.admitted)
        own = {"path": "seen", "id": command, "name": command}
        return {route.path for route in readable if marker in send(scene, route, principal, **own).text}

    assert {"/files/{path:path}", "/console/commands/{name}"} <= showing(OWNER)
    assert showing(VIEWER) == set()


def test_only_an_owner_approves_a_request_and_never_the_key_that_made_it(scene):
    name = ok(scene.agent.ask("secrets.use", ref="vault://a/b"))["id"]
    url = f"{scene.url}/console/requests/{name}/approve"
    attempts = [{"headers": scene.headers(each)} for each in PRINCIPALS if each != OWNER]
    for key in (scene.agent.key, scene.account.key()):
        attempts += [{"auth": (user, key)} for user in ("owner", "agent")]
        attempts += [
            {"headers": people.headers_of({each: key})} for each in (people.COOKIE, "execbay_console")
        ]

    def decision():
        return cluster.get("accessrequest", name)["spec"].get("decision")

    assert {httpx.post(url, trust_env=False, timeout=60, **each).status_code for each in attempts} == {
        401,
        403,
    }
    assert decision() is None
    assert httpx.post(url, headers=scene.headers(OWNER), trust_env=False, timeout=60).is_success
    assert decision() == "Approved"
