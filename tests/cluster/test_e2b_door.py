"""Who gets through E2B's door: each route against each principal, the tokens' ends, and the previews."""

import json
import re
import shlex
import subprocess
from typing import get_args

import httpx
import pytest
import yaml
from e2b import Sandbox
from e2b.exceptions import AuthenticationException, SandboxException

from execbay_api.app import build_site
from execbay_api.core.settings import Settings
from execbay_api.e2b.addresses import DAEMON_PORT, INTERPRETER_PORT
from execbay_api.e2b.door import Door
from execbay_api.services import Services
from execbay_crds import keys
from execbay_crds.workspace import Permission
from tests.cluster import accounts, e2b_clients, oauth, people, previews
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually

ACCESS, TRAFFIC = "X-Access-Token", "E2B-Traffic-Access-Token"
SITE_PORT = 8000
# What another account's key gets. It may use the routes that name no sandbox, for its own.
CONTROL = {
    "POST /sandboxes": 429,
    "POST /v2/sandboxes": 429,
    "GET /v2/sandboxes": 200,
    "GET /snapshots": 200,
    "GET /sandboxes/{}": 404,
    "DELETE /sandboxes/{}": 404,
    "GET /sandboxes/{}/metrics": 404,
    "PUT /sandboxes/{}/network": 404,
    "POST /sandboxes/{}/connect": 404,
    "POST /v2/sandboxes/{}/connect": 404,
    "POST /sandboxes/{}/timeout": 404,
    "PUT /sandboxes/{}/paused-retention": 404,
    "POST /sandboxes/{}/pause": 404,
    "POST /sandboxes/{}/fork": 404,
    "POST /sandboxes/{}/snapshots": 404,
    "DELETE /templates/{}": 404,
}
BODIES = {
    "sandboxes": {"templateID": "base"},
    "timeout": {"timeout": 1},
    "paused-retention": {"pausedRetentionSeconds": 1},
}
PROCESS = "Start Connect StreamInput List Update SendInput SendSignal CloseStdin"
FILESYSTEM = "Stat MakeDir Move ListDir Remove WatchDir CreateWatcher GetWatcherEvents RemoveWatcher"
INSIDE = {
    DAEMON_PORT: [
        *("GET /health", "GET /files", "POST /files"),
        *(f"POST /process.Process/{each}" for each in PROCESS.split()),
        *(f"POST /filesystem.Filesystem/{each}" for each in FILESYSTEM.split()),
    ],
    INTERPRETER_PORT: [
        *("POST /execute", "GET /contexts", "POST /contexts"),
        *("DELETE /contexts/{}", "POST /contexts/{}/restart"),
    ],
}


@pytest.fixture(scope="module")
def maker():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def account(maker):
    def template(image, permissions):
        workspace = {"keys": [{"name": "agent", "permissions": permissions}], "storage": {"keepSystem": True}}
        return maker.template(workspace=workspace | image)

    templates = [template({"image": None}, get_args(Permission)), template({}, ["files"])]
    members = [{"email": f"e2b-{role.lower()}@example.com", "role": role} for role in ("Owner", "Viewer")]
    return maker.account(templates=templates, members=members, e2b={"publicPorts": True})


@pytest.fixture(scope="module")
def stranger(maker):
    return maker.account(limits={"workspaces": 0})


@pytest.fixture(scope="module")
def sandbox(account):
    sandbox = Sandbox.create(timeout=3600, **options_of(account))
    serve_site(sandbox)
    return sandbox


@pytest.fixture(scope="module")
def sibling(account):
    """Of the same account. Its key has only the permission `files`."""
    template = cluster.get("account", account.name)["spec"]["templates"][1]
    return Sandbox.create(template, timeout=3600, **options_of(account))


@pytest.fixture(scope="module")
def own_key(account, sandbox):
    return cluster.secret_entries(keys.secret_name(name_of(account, sandbox), "agent"))[keys.KEY_ENTRY]


@pytest.fixture(scope="module")
def http():
    with httpx.Client(base_url=accounts.public_url() + keys.E2B_PATH, trust_env=False, timeout=60) as client:
        yield client


def options_of(account):
    return e2b_clients.options(account) | {"request_timeout": 200}


def serve_site(sandbox):
    sandbox.files.write("/tmp/site.py", previews.SITE)
    sandbox.commands.run(f"python3 /tmp/site.py {SITE_PORT}", background=True, timeout=0).disconnect()
    with visitor(sandbox, {TRAFFIC: sandbox.traffic_access_token}) as guest:
        eventually(lambda: guest.get("/").status_code == 200)


def name_of(account, sandbox):
    uids = {each["metadata"]["uid"].replace("-", ""): name for name, each in account.workspaces().items()}
    return uids[sandbox.sandbox_id]


def visitor(sandbox, headers=(), port=SITE_PORT):
    guest = previews.Visitor({"id": None, "url": f"http://{sandbox.get_host(port)}/"})
    guest.headers.update(dict(headers))
    return guest


def status(sandbox, headers=(), port=SITE_PORT):
    with visitor(sandbox, headers, port) as guest:
        return guest.get("/").status_code


def site(**settings):
    given = Settings(public_url="http://localhost", release_namespace="execbay", **settings)
    return build_site(Services(None, given))


def test_the_tables_lack_no_route():
    def routes(router):
        for each in router.routes:
            if inner := getattr(each, "original_router", None):
                yield from routes(inner)
            else:
                yield from (f"{method} {re.sub('{.*?}', '{}', each.path)}" for method in each.methods)

    served = {port: sorted(routes(part._app)) for port, part in site().parts.items()}

    assert served == {None: sorted(CONTROL)} | {port: sorted(each) for port, each in INSIDE.items()}


def test_the_control_routes_take_only_the_accounts_own_key(http, account, stranger, sandbox, own_key):
    snapshot = sandbox.create_snapshot().snapshot_id
    credentials = [
        "",
        own_key,
        keys.for_e2b(own_key),
        sandbox._envd_access_token,
        sandbox.traffic_access_token,
    ]
    strangers_key = keys.for_e2b(stranger.key())

    for route, for_a_stranger in CONTROL.items():
        method, path = route.format(snapshot if "templates" in route else sandbox.sandbox_id).split()
        body = BODIES.get(path.rpartition("/")[2], {}) if method in ("POST", "PUT") else None
        *refusals, strangers = (
            http.request(method, path, json=body, headers={"X-API-Key": each})
            for each in (*credentials, strangers_key)
        )

        assert [each.status_code for each in refusals] == [401] * len(credentials), route
        assert strangers.status_code == for_a_stranger, route
        assert strangers.status_code != 200 or strangers.json() == []

    from_snapshot = http.post(
        "/v2/sandboxes", json={"templateID": snapshot}, headers={"X-API-Key": strangers_key}
    )
    assert from_snapshot.status_code == 404
    assert sandbox.is_running()
    assert Sandbox.delete_snapshot(snapshot, **options_of(account))


@pytest.mark.parametrize("by_host", [False, True], ids=["by headers", "by host"])
def test_the_routes_inside_take_only_the_sandboxs_own_token(
    by_host, http, account, stranger, sandbox, sibling, own_key
):
    others = [
        own_key,
        account.key(),
        stranger.key(),
        sibling._envd_access_token,
        sibling.traffic_access_token,
    ]
    renamed = sibling._envd_access_token.replace(sibling.sandbox_id, sandbox.sandbox_id)
    promoted = sandbox.traffic_access_token.replace("xt_", "xs_")

    for port, routes in INSIDE.items():
        base = accounts.public_url() if by_host else ""
        named = {"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": str(port)}
        address = {"Host": sandbox.get_host(port)} if by_host else named
        for route in routes:
            method, path = route.format("any").split()

            def call(headers, method=method, url=base + path, address=address):
                return http.request(method, url, headers=address | headers)

            attempts = [{}, {ACCESS: sandbox.traffic_access_token}, {ACCESS: promoted}, {ACCESS: renamed}]
            attempts += [
                {ACCESS: each, TRAFFIC: each, "X-API-Key": each, "Authorization": f"Bearer {each}"}
                for each in others
            ]
            attempts.append({TRAFFIC: sibling.traffic_access_token})
            if "/contexts" not in path:
                attempts.append({TRAFFIC: sandbox.traffic_access_token})

            assert [call(each).status_code for each in attempts] == [401] * len(attempts), route
            assert call({ACCESS: sandbox._envd_access_token}).status_code != 401, route


def test_no_member_and_no_oauth_token_gets_through(http, account, sandbox):
    token = oauth.token_for(Workspace(name_of(account, sandbox)))
    emails = ("e2b-owner@example.com", "e2b-viewer@example.com")
    principals = [people.headers_of(people.session_for(email)) for email in emails]
    principals += [{"X-API-Key": token}, {"Authorization": f"Bearer {token}"}]

    for port, routes in {None: CONTROL, **INSIDE}.items():
        named = {"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": str(port)} if port else {}
        for route in routes:
            method, path = route.format(sandbox.sandbox_id).split()
            attempts = [*principals, *([{ACCESS: token}] if port else [])]
            replies = [http.request(method, path, headers=named | each) for each in attempts]
            assert [each.status_code for each in replies] == [401] * len(attempts), route


def test_a_key_from_the_console_works_until_it_is_revoked_there(account, sandbox):
    people.set_account_password(account)
    cookies, url = people.signed_in(account), f"{people.home_of(account)}/keys"
    key = ok(people.ask(cookies, "POST", url, json={"name": "from-console"}))["key"]
    connected = Sandbox.connect(sandbox.sandbox_id, **options_of(account) | {"api_key": keys.for_e2b(key)})
    assert connected.commands.run("echo in").stdout == "in\n"

    assert people.ask(cookies, "POST", f"{url}/from-console/revoke", json={}).is_success

    def is_refused():
        try:
            connected.files.exists("/")
        except AuthenticationException:
            return True
        return False

    eventually(is_refused, seconds=10)


def test_a_token_opens_none_of_our_own_routes(account, sandbox):
    for token in (sandbox._envd_access_token, sandbox.traffic_access_token):
        assert account.at(name_of(account, sandbox), token).get("v1/ports").status_code == 401


def test_a_sandbox_has_only_the_permissions_of_its_templates_key(sibling):
    with pytest.raises(SandboxException, match="permission exec"):
        sibling.commands.run("true")
    assert status(sibling) == status(sibling, {TRAFFIC: sibling.traffic_access_token}) == 403


def test_a_workspace_that_the_door_did_not_make_is_no_sandbox(http, maker):
    account = maker.account(templates=[maker.template(workspace=accounts.POD_FREE)])
    account.create()

    assert ok(http.get("/v2/sandboxes", headers={"X-API-Key": account.key()})) == []


def test_a_later_workspace_of_the_same_name_is_another_sandbox(http, account):
    template = cluster.get("account", account.name)["spec"]["templates"][1]
    options = {"idempotency_key": "one-name", **options_of(account)}
    with Sandbox.create(template, **options) as first:
        name = name_of(account, first)

    with Sandbox.create(template, **options) as second:
        headers = {"E2b-Sandbox-Id": second.sandbox_id, ACCESS: first._envd_access_token}

        assert name_of(account, second) == name
        assert (first.is_running(), first.kill(), second.is_running()) == (False, False, True)
        assert http.get("/health", headers=headers).status_code == 401


def test_every_replica_takes_a_token_until_its_key_ends(account, sandbox):
    account.patch(keys=[{"name": "app"}, {"name": "brief"}])
    options = options_of(account) | {"api_key": account.key("brief")}
    brief = Sandbox.connect(sandbox.sandbox_id, **options)

    with cluster.replica_urls() as urls, visitor(brief, {TRAFFIC: brief.traffic_access_token}) as guest:

        def statuses():
            headers = {ACCESS: brief._envd_access_token}
            replies = [httpx.get(f"{url}/api/e2b/health", headers=headers, trust_env=False) for url in urls]
            return {each.status_code for each in replies}

        assert statuses() <= {200, 204}
        with guest.stream("GET", "/events?every=0.1") as events, pytest.raises(httpx.TransportError):  # noqa: PT012
            assert events.status_code == 200
            account.patch(keys=[{"name": "app"}])
            list(events.iter_bytes())
        eventually(lambda: statuses() == {401})
        assert guest.get("/").status_code == 401

    with pytest.raises(AuthenticationException):
        brief.commands.run("true")
    assert sandbox.commands.run("echo on").stdout == "on\n"


def test_a_port_is_public_only_while_the_account_says_so(account, stranger, sandbox, sibling, own_key):
    with visitor(sandbox) as guest:
        public = guest.get("/")
    assert (public.status_code, public.headers["x-robots-tag"]) == (200, "noindex")
    assert sandbox.get_info().network["allow_public_traffic"] is True

    def set_public(is_public):
        account.patch(e2b={"publicPorts": True} if is_public else None)
        host, wanted = {"Host": sandbox.get_host(SITE_PORT)}, 200 if is_public else 403
        with cluster.replica_urls() as urls:
            eventually(
                lambda: all(
                    httpx.get(each, headers=host, trust_env=False).status_code == wanted for each in urls
                )
            )

    try:
        set_public(False)
        assert sandbox.get_info().network["allow_public_traffic"] is False
        assert status(sandbox, {TRAFFIC: sandbox.traffic_access_token}) == 200
        assert status(sandbox, {"Authorization": f"Bearer {own_key}"}) == 200
        assert status(sandbox, {"X-Execbay-Key": account.key()}) == 200
        assert status(sandbox, {"X-Execbay-Key": stranger.key()}) == 404
        assert status(sandbox, {TRAFFIC: sibling.traffic_access_token}) == 401
        assert status(sandbox, {ACCESS: sandbox._envd_access_token}) == 403
    finally:
        set_public(True)
    visits = {each["who"] for each in accounts.audit_trail(account) if each["message"] == "port.visit"}
    assert visits == {f"account:{account.name}/app"}


def test_a_sandbox_can_close_its_ports_and_only_a_token_resumes_it(account):
    rules = {"allow_public_traffic": False, "mask_request_host": "app.test:${PORT}"}
    lifecycle = {"on_timeout": "pause", "auto_resume": True}
    with Sandbox.create(network=rules, lifecycle=lifecycle, **options_of(account)) as closed:
        serve_site(closed)
        token = {TRAFFIC: closed.traffic_access_token}
        with visitor(closed, token) as guest:
            assert guest.get("/").json()["headers"]["host"] == f"app.test:{SITE_PORT}"
        closed.pause()

        assert (status(closed, previews.PAGE_LOAD), closed.get_info().state) == (403, "paused")
        with visitor(closed, token) as guest:
            assert guest.get("/").headers["x-execbay-error"] == "nothing_listens"
        assert closed.get_info().state == "running"


def test_none_of_our_credentials_reaches_the_application(account, sandbox):
    ours = {
        TRAFFIC: sandbox.traffic_access_token,
        ACCESS: sandbox._envd_access_token,
        "X-API-Key": account.key(),
        "Authorization": f"Bearer {keys.for_e2b(account.key())}",
        "Cookie": "execbay_console=ours; own=kept",
    }
    its_own = {ACCESS: "a", "X-API-Key": "b", "Authorization": "Bearer c"}

    with visitor(sandbox) as guest:
        hidden, passed = (guest.get("/", headers=each).json()["headers"] for each in (ours, its_own))
        foreign = guest.post("/", headers={"Origin": "http://other.test", "Cookie": "own=kept"}).json()
        with guest.socket() as socket:
            socket.send("hello")
            assert socket.recv() == "hello"

    assert ({name.lower() for name in ours} & set(hidden), hidden["cookie"]) == ({"cookie"}, "own=kept")
    assert [passed[name.lower()] for name in its_own] == list(its_own.values())
    assert hidden["host"] == f"localhost:{SITE_PORT}"
    assert "cookie" not in foreign["headers"]


def test_an_application_is_never_shown_on_the_apis_origin(http, sandbox):
    headers = {"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": str(SITE_PORT)}

    reply = http.get("/page", headers=headers | {TRAFFIC: sandbox.traffic_access_token})

    assert (reply.status_code, "get_host(port)" in reply.text) == (403, True)
    assert status(sandbox, port=9) == 502


def test_a_key_that_was_minted_earlier_gets_the_variables_too(stranger):
    name, key = keys.account_secret_name(stranger.name, "app"), stranger.key()
    wanted = keys.e2b_variables(accounts.public_url(), key)
    assert cluster.secret_entries(name).items() >= wanted.items()

    cluster.kubectl("patch", "secret", name, "--patch", json.dumps({"data": dict.fromkeys(wanted)}))

    eventually(lambda: cluster.secret_entries(name).items() >= wanted.items())
    assert stranger.key() == key


def test_the_command_prints_the_variables(stranger, monkeypatch):
    monkeypatch.setenv("EXECBAY_KEY", stranger.key())

    export, *pairs = shlex.split(subprocess.check_output(["execbay", "account", "--e2b"], text=True))

    assert export == "export"
    assert dict(each.split("=") for each in pairs) == keys.e2b_variables(
        accounts.public_url(), stranger.key()
    )


def test_the_chart_can_close_the_door():
    command = [
        "helm",
        "template",
        "charts/execbay",
        "--show-only=templates/api.yaml",
        "--set=e2b.enabled=false",
    ]
    [deployment] = [
        each for each in yaml.safe_load_all(subprocess.check_output(command)) if each["kind"] == "Deployment"
    ]

    assert {"name": "EXECBAY_HAS_E2B", "value": "false"} in deployment["spec"]["template"]["spec"][
        "containers"
    ][0]["env"]
    assert (isinstance(site(), Door), isinstance(site(has_e2b=False), Door)) == (True, False)
