"""OAuth for MCP, step by step, over plain HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from execbay_crds.meta import rfc3339
from tests.cluster import accounts, oauth, people
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE, public_url
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner, set_password
from tests.cluster.oauth import OWNER_PASSWORD, Connector, Owner, query_of
from tests.cluster.tools import Tools, rpc
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.waiting import eventually

ME = rpc("tools/call", name="me", arguments={})
KEYS = [{"name": "agent", "permissions": ["exec", "files", "links", "executor.run", "ports"]}]


def with_an_owner(workspace):
    set_password(workspace, OWNER_PASSWORD, "--owner")
    return workspace


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return with_an_owner(module_workspace(image=BUSYBOX, keys=KEYS, **POD_FREE))


@pytest.fixture(scope="module")
def owner(workspace):
    return Owner(workspace)


@pytest.fixture(scope="module")
def replicas():
    with cluster.replica_urls() as urls:
        yield urls


@pytest.fixture
def connector(workspace):
    return Connector(f"{workspace.url}/mcp")


def call(workspace, tokens, url=None):
    return workspace.client(url, tokens["access_token"]).post("mcp", json=ME)


def tools_of(workspace, tokens):
    return Tools(workspace.client(key=tokens["access_token"]))


def await_end(workspace, tokens):
    eventually(lambda: all(call(workspace, tokens).status_code == 401 for _ in range(4)), every=0.3)


def error_of(reply):
    return reply.status_code, reply.json().get("error")


def record_of(token):
    return "-".join(token.split("_")[2:4])


def edit(workspace, token, **spec):
    change = json.dumps({"spec": spec})
    workspace.kubectl("patch", "connectedclient", record_of(token), "--type=merge", "--patch", change)


@pytest.mark.parametrize("is_at_root", [True, False])
def test_a_401_leads_to_both_kinds_of_metadata(workspace, is_at_root):
    base = public_url() if is_at_root else workspace.url
    stranger = workspace.client(base)
    address = f"{public_url()}/.well-known/oauth-protected-resource{base.removeprefix(public_url())}/mcp"

    challenge = stranger.post("mcp", json=ME).headers["www-authenticate"]
    resource = ok(stranger.get(address))
    server = ok(stranger.get(f"{public_url()}/.well-known/oauth-authorization-server"))

    scope = "exec files links snapshots ports"
    assert challenge == f'Bearer realm="execbay", resource_metadata="{address}", scope="{scope}"'
    assert 'error="invalid_token"' in call(workspace, {"access_token": "x"}, base).headers["www-authenticate"]
    assert (resource["resource"], resource["authorization_servers"]) == (f"{base}/mcp", [public_url()])
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (public_url(), ["S256"])


def test_each_step_works_on_either_replica_and_kubernetes_gets_no_token(
    workspace, owner, connector, replicas
):
    bases = [url + workspace.url.removeprefix(public_url()) for url in replicas]
    back = query_of(owner.answer(connector.query(state="a b&c")))
    assert (back["state"], back["iss"]) == ("a b&c", public_url())

    issued = [ok(connector.redeem(back["code"], url=replicas[0]))]
    for turn in (1, 0, 1):
        ok(call(workspace, issued[-1], bases[turn]))
        issued.append(ok(connector.refresh(issued[-1], url=replicas[turn])))

    tokens = [each[kind] for each in issued for kind in ("access_token", "refresh_token")]
    stored = json.dumps(cluster.get("connectedclient", record_of(back["code"])))
    assert len(set(tokens)) == 8
    assert not any(each[-32:] in stored or each[-64:-32] in stored for each in [back["code"], *tokens])
    assert [call(workspace, each, bases[1]).status_code for each in issued] == [401, 401, 200, 200]


def test_anyone_may_register_and_nothing_is_stored(workspace, owner, connector):
    before = {each["metadata"]["uid"] for each in workspace.children("connectedclients")}

    assert {oauth.register().status_code for _ in range(20)} == {201}
    owner.form(connector.query())

    assert {each["metadata"]["uid"] for each in workspace.children("connectedclients")} <= before
    assert error_of(oauth.register(redirect_uris=["javascript:alert(1)"])) == (400, "invalid_redirect_uri")
    assert error_of(oauth.post("register", content="[")) == (400, "invalid_client_metadata")
    assert error_of(oauth.register(client_name="x" * 20_000)) == (413, "body_too_large")


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"redirect_uri": "https://client.test/other"}, "invalid_request"),
        ({"client_id": "unknown"}, "invalid_client"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://client.test/mcp"}, "invalid_target"),
    ],
)
def test_a_faulty_request_is_explained_and_leads_nowhere(owner, connector, changes, error):
    form = {**owner.form(connector.query()), "answer": "allow"}

    query = connector.query(**changes)

    for page in (owner.send("GET", query), owner.send("POST", query, **form)):
        assert (page.status_code, f"<code>{error}</code>" in page.text) == (400, True)


def test_only_an_owner_on_our_own_page_can_agree(workspace, owner, connector):
    query = connector.query()
    form = {**owner.form(query), "answer": "allow"}
    by_key = {"Authorization": f"Bearer {workspace.credentials()[1]}"}

    assert owner.send("POST", query, **{**form, "token": "wrong"}).status_code == 403
    assert owner.send("POST", query, {"Sec-Fetch-Site": "cross-site"}, **form).status_code == 403
    assert Owner(workspace, cookies={"no": "session"}).send("POST", query, by_key, **form).status_code == 403
    other = connector.query(resource=f"{public_url()}/w/workspaces/other/mcp")
    assert "invalid_target" in owner.send("POST", other, **form).text
    assert query_of(owner.answer(query, "deny")) == {"error": "access_denied", "iss": public_url()}


def test_a_code_is_tied_to_its_client_verifier_address_and_resource_and_works_once(
    workspace, owner, connector
):
    code, other = connector.code(owner), Connector(connector.resource)

    assert error_of(connector.redeem(code, code_verifier="x" * 43)) == (400, "invalid_grant")
    assert error_of(connector.redeem(code, client_id=other.id)) == (400, "invalid_grant")
    assert error_of(connector.redeem(code, redirect_uri="https://client.test/x")) == (400, "invalid_request")
    assert error_of(connector.redeem(code, resource=f"{public_url()}/mcp")) == (400, "invalid_target")
    tokens = ok(connector.redeem(code))
    # Whoever has only seen the code can't end the connection with it.
    assert error_of(connector.redeem(code, code_verifier="x" * 43)) == (400, "invalid_grant")
    ok(call(workspace, tokens))

    assert error_of(connector.redeem(code)) == (400, "invalid_grant")
    await_end(workspace, tokens)


@pytest.mark.parametrize("grant", ["code", "refresh"])
def test_of_six_uses_at_once_on_two_replicas_one_gets_tokens(owner, connector, replicas, grant):
    use = connector.redeem if grant == "code" else connector.refresh
    held = connector.code(owner) if grant == "code" else connector.connect(owner)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda url: use(held, url=url), replicas * 3))

    assert sorted(map(error_of, replies)) == [(200, None)] + [(400, "invalid_grant")] * 5


def test_a_refresh_token_that_comes_again_ends_all_tokens_and_a_guess_ends_none(workspace, owner, connector):
    first = connector.connect(owner)
    newest = ok(connector.refresh(ok(connector.refresh(first))))
    for guess in (first["refresh_token"][:-64] + "0" * 64, "xr" + newest["access_token"][2:]):
        assert error_of(connector.refresh({"refresh_token": guess})) == (400, "invalid_grant")
    assert error_of(Connector(connector.resource).refresh(first)) == (400, "invalid_grant")
    ok(call(workspace, newest))

    assert error_of(connector.refresh(first)) == (400, "invalid_grant")

    await_end(workspace, newest)
    assert error_of(connector.refresh(newest)) == (400, "invalid_grant")


def test_refreshes_are_limited_and_a_second_use_is_seen_all_the_same(workspace, owner, connector, replicas):
    issued = [connector.connect(owner)]

    while (reply := connector.refresh(issued[-1], url=replicas[0])).is_success and len(issued) < 100:
        issued.append(reply.json())

    assert (error_of(reply), len(issued) > 20) == ((429, "rate_limited"), True)
    assert error_of(connector.refresh(issued[0], url=replicas[0])) == (400, "invalid_grant")
    await_end(workspace, issued[-1])


def test_a_workspace_takes_fifty_clients(new_workspace):
    workspace = with_an_owner(new_workspace(image=BUSYBOX, **POD_FREE))
    owner, query = Owner(workspace), Connector(f"{workspace.url}/mcp").query()
    form = {**owner.form(query), "answer": "allow"}

    assert {owner.send("POST", query, **form).status_code for _ in range(50)} == {303}

    eventually(lambda: "Revoke one first" in owner.send("POST", query, **form).text, every=1)


def test_a_client_with_a_secret_must_show_it(workspace, owner):
    connector = Connector(f"{workspace.url}/mcp", token_endpoint_auth_method="client_secret_post")
    code, secret = connector.code(owner), connector.registration["client_secret"]

    assert error_of(connector.redeem(code)) == (401, "invalid_client")
    assert error_of(connector.redeem(code, client_secret="wrong")) == (401, "invalid_client")
    tokens = ok(connector.redeem(code, client_secret=secret))
    ok(connector.refresh(tokens, auth=(connector.id, secret)))


def test_a_token_opens_only_the_endpoint_that_it_is_for(workspace, owner, connector):
    at_base, at_root = connector.connect(owner), Connector(f"{public_url()}/mcp").connect(owner)
    unbound = connector.connect(owner, resource=None)
    places = [workspace.url, public_url(), f"{public_url()}/w/workspaces/demo"]

    reach = [
        [call(workspace, each, url).status_code for url in places] for each in (at_base, at_root, unbound)
    ]

    assert reach == [[200, 401, 401], [401, 200, 401], [200, 200, 401]]
    refused(workspace.client(key=at_base["access_token"]).get("v1/me"), 401, "unauthorized")
    assert call(workspace, {"access_token": at_base["refresh_token"]}).status_code == 401


def test_consent_gives_what_was_asked_and_ticked_and_the_rest_needs_a_request(workspace, owner, connector):
    query = connector.query(scope="exec files snapshots executor.run executor.start offline_access")
    forged = {"files": "", "links": "on", "snapshots": "on", "executor.run": "on", "executor.start": "on"}
    first = ok(connector.redeem(query_of(owner.answer(query, **forged))["code"]))
    tokens = ok(connector.refresh(first, scope="exec files executor.run"))
    tools = tools_of(workspace, tokens)

    assert (first["scope"], tokens["scope"], tools.call("me")["permissions"]) == ("exec", "exec", ["exec"])
    tools.refused("executor_run", "forbidden", command="true")
    tools.refused("exec", "executor_not_ready", command="true")

    as_owner("approve", tools.call("request_access", capability="executor.run")["id"], "-n", "workspaces")
    refreshed = tools_of(workspace, ok(connector.refresh(tokens)))
    eventually(lambda: refreshed.call("me")["permissions"] == ["exec", "executor.run"])
    eventually(
        lambda: [each["status"]["state"] for each in workspace.children("accessrequests")] == ["Approved"]
    )


def test_a_client_that_asks_only_for_what_no_key_has_gets_nothing(owner, connector):
    query, form = connector.query(scope="snapshots"), owner.form(connector.query())

    for reply in (owner.send("GET", query), owner.send("POST", query, answer="allow", **form)):
        assert (reply.status_code, "invalid_scope" in reply.text) == (400, True)


def test_a_refresh_ignores_its_scope_and_says_what_the_token_has(owner, connector):
    first = connector.connect(owner, scope="exec files")

    assert ok(connector.refresh(first, scope="files"))["scope"] == "exec files"


def test_codes_and_tokens_expire_and_the_operator_clears_up(workspace, owner, connector):
    code, tokens = connector.code(owner), connector.connect(owner)
    past = rfc3339(datetime.now(UTC) - timedelta(minutes=61))

    edit(workspace, tokens["access_token"], tokens={"issuedAt": past})
    edit(workspace, code, expiresAt=past)

    await_end(workspace, tokens)
    ok(call(workspace, ok(connector.refresh(tokens))))
    assert call(workspace, tokens).status_code == 401
    eventually(lambda: record_of(code) not in json.dumps(workspace.children("connectedclients")))
    assert error_of(connector.redeem(code)) == (400, "invalid_grant")


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_revokes_itself_with_either_token(workspace, owner, connector, kind):
    tokens = connector.connect(owner)
    assert Connector(connector.resource).send("revoke", token=tokens[kind]).status_code == 200
    ok(call(workspace, tokens))

    assert connector.send("revoke", token=tokens[kind]).status_code == 200

    await_end(workspace, tokens)
    assert error_of(connector.refresh(tokens)) == (400, "invalid_grant")


def test_the_command_lists_and_disconnects_and_the_trail_names_client_and_owner(workspace, owner):
    connector = Connector(f"{workspace.url}/mcp", client_name="Chat\n\x1b[2J<b>app")
    tokens = connector.connect(owner)
    name = record_of(tokens["access_token"])

    listed = json.loads(as_owner("clients", workspace.name, "-n", "workspaces", "--json"))
    as_owner("disconnect", name, "-n", "workspaces")

    (row,) = (each for each in listed if each["name"] == name)
    assert (row["client"], row["redirect_host"]) == ("Chat [2J<b>app", "client.test")
    await_end(workspace, tokens)
    options = ("--selector=app.kubernetes.io/component=api", "--tail=-1", "--since=10m")
    log = cluster.kubectl("logs", *options, namespace=cluster.RELEASE_NAMESPACE)
    trail = {
        each["message"]: each for each in map(json.loads, filter(lambda line: name in line, log.split("\n")))
    }
    assert (trail["client.consent"]["who"], trail["client.consent"]["what"]["client"]) == (
        "owner",
        row["client"],
    )
    assert trail["client.token"]["who"] == f"client:chat-2j-b-app-{name[-10:]} for owner"
    assert not any(tokens[kind][-32:] in log for kind in ("access_token", "refresh_token"))


def test_tokens_end_with_the_owner_password_and_with_the_workspace(new_workspace):
    workspace = with_an_owner(new_workspace(image=BUSYBOX, **POD_FREE))
    connector = Connector(f"{workspace.url}/mcp")
    earlier = connector.connect(Owner(workspace))

    set_password(workspace, "another password", "--owner")
    await_end(workspace, earlier)
    assert error_of(connector.refresh(earlier)) == (400, "invalid_grant")

    later = connector.connect(Owner(workspace, "another password"))
    ok(call(workspace, later))
    workspace.delete()
    set_password(workspace.apply(image=BUSYBOX, **POD_FREE), "another password", "--owner")
    assert call(workspace, later).status_code == 401
    assert error_of(connector.refresh(later)) == (400, "invalid_grant")


def test_an_accounts_owner_consents_lists_and_revokes_and_a_viewer_does_not():
    with accounts.made() as make:
        viewer = {"email": "viewer@oauth.test", "role": "Viewer"}
        members = [{"email": "ann@oauth.test", "role": "Owner"}, viewer]
        account = make.account(templates=[make.template(workspace=POD_FREE)], members=members)
        workspace = Workspace(account.create(wait=0)["name"])
        ann, other = (Owner(workspace, cookies=people.session_for(each["email"])) for each in members)
        connector = Connector(f"{workspace.url}/mcp")
        revoked, kept = connector.connect(ann), connector.connect(ann)

        def status_of(tokens):
            return account.at(workspace.name, tokens["access_token"]).post("mcp", json=ME).status_code

        assert other.send("GET", connector.query()).status_code == 403
        listed = json.loads(as_owner("clients", "--account", account.name, "-n", "workspaces", "--json"))
        assert [each["consented_by"] for each in listed] == ["user:ann@oauth.test"] * 2
        route = (
            f"{people.home_of(account)}/clients/{workspace.name}/{record_of(revoked['access_token'])}/revoke"
        )
        assert people.ask(other.cookies, "POST", route).status_code == 403
        assert people.ask(ann.cookies, "POST", route).status_code == 204
        eventually(lambda: (status_of(revoked), status_of(kept)) == (401, 200))

        account.patch(members=[viewer])
        eventually(lambda: status_of(kept) == 401)
