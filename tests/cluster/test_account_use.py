"""One running workspace, used with its account's key through every door."""

import csv
import json
from datetime import UTC, datetime, timedelta

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from execbay_crds import usage
from execbay_crds.account import kept_for
from tests.cluster import accounts, vault
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, printed, refused
from tests.cluster.ssh_login import Login
from tests.waiting import eventually

SECRET = "the template's secret"


@pytest.fixture(scope="module")
def make():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def refs(store):
    return store(token=SECRET, counted="counted twice", others="only the second key's", asked="nobody's yet")


@pytest.fixture(scope="module")
def account(make, refs):
    first = {
        "name": "first",
        "permissions": ["exec", "files", "links", "executor.run"],
        "secrets": [{"ref": refs.token}, {"ref": refs.counted, "maxUses": 2}],
    }
    workspace = {
        **vault.granted(vars(refs).values()),
        "keys": [first, {"name": "second", "secrets": [{"ref": refs.others}]}],
        "resources": {"limits": {"cpu": "2", "memory": "1Gi"}},
    }
    reader = {**accounts.POD_FREE, "keys": [{"name": "reader", "permissions": ["files"]}, {"name": "all"}]}
    templates = [make.template(workspace=each, maxTTL="1h") for each in (workspace, reader)]
    return make.account(templates=templates, keys=[{"name": "app"}, {"name": "old"}])


@pytest.fixture(scope="module")
def made(account):
    return account.create(labels={"user": "=ada"}, env={"GREETING": "hello"})


@pytest.fixture(scope="module")
def agent(account, made):
    return account.at(made["name"])


def test_commands_can_run_when_the_creation_answers_on_any_replica_and_with_either_key(account, made):
    assert (made["state"], made["message"]) == ("running", None)
    with cluster.replica_urls() as urls:
        for url in urls:
            for key in (made["key"], account.http.key):
                base = f"{url}/w/{account.namespace}/{made['name']}"
                assert account.client(base, key).sh("echo $GREETING") == "hello"


def test_files_webdav_and_links(account, made, agent):
    ok(agent.put("files/a.txt", content="shared"))
    anyone = account.client(made["url"], "none")
    del anyone.headers["Authorization"]

    assert anyone.get("dav/a.txt", auth=("any", agent.key)).text == "shared"
    assert anyone.get(ok(agent.post("v1/links", json={"path": "a.txt"}))["url"]).text == "shared"


def test_it_has_the_permissions_of_the_first_key_alone(account):
    template = ok(account.http.get("v1/account"))["templates"][1]["name"]
    reader = account.at(account.create(template=template)["name"])

    assert ok(reader.get("v1/me"))["permissions"] == ["files"]
    refused(reader.exec("true"), 403, "forbidden")


def test_it_has_the_first_keys_secrets_and_shares_their_count(account, made, agent, refs):
    own = account.client(made["url"], made["key"])

    assert printed(agent.jail('echo ${#T} "$T"', env={"T": refs.token})) == f"{len(SECRET)} ***"
    refused(agent.submit("true", env={"T": refs.others}), 403, "secret_forbidden")
    for each in (agent, own):
        printed(each.jail("true", env={"T": refs.counted}))
    for each in (agent, own):
        refused(each.submit("true", env={"T": refs.counted}), 403, "secret_used_up")


def test_it_takes_a_grant(agent, refs):
    asked = ok(agent.ask("secrets.use", ref=refs.asked))

    cluster.kubectl(
        "patch", "accessrequest", asked["id"], "--type=merge", '--patch={"spec":{"decision":"Approved"}}'
    )

    eventually(lambda: ok(agent.get("v1/me"))["grants"])
    printed(agent.jail("true", env={"T": refs.asked}))


def test_a_revocation_ends_the_keys_ssh_connection_and_links(account, made, tmp_path):
    old = account.at(made["name"], account.key("old"))
    ok(old.put("files/b.txt", content="shared"))
    link = ok(old.post("v1/links", json={"path": "b.txt"}))["url"]

    with Login(old, tmp_path).connected() as connection:
        account.patch(keys=[{"name": "app"}])
        connection.wait(5)

    eventually(lambda: old.exec("true").status_code == 401, 5)
    eventually(lambda: old.get(link).status_code == 404, 5)


def test_stop_and_start_keep_the_files_and_name_the_key(account, made, agent):
    route = f"v1/workspaces/{made['name']}"
    agent.sh("echo kept >kept")

    assert [ok(account.http.post(f"{route}/stop"))["state"] for _ in range(2)] == ["stopped"] * 2
    assert [ok(account.http.post(f"{route}/start"))["state"] for _ in range(2)] == ["running"] * 2
    assert agent.sh("cat kept") == "kept"

    def actions():
        own = [each for each in accounts.audit_trail(account) if each["workspace"].endswith(made["name"])]
        return [each["message"] for each in own if each["message"].startswith("workspace.")]

    eventually(lambda: actions()[-2:] == ["workspace.stop", "workspace.start"], every=1)
    assert actions().count("workspace.create") == 1


def test_usage_grows_while_it_runs_and_comes_as_json_and_as_csv(account, made):
    def report(**query):
        return account.http.get("v1/usage", params={"label": "user", **query})

    first = eventually(lambda: ok(report())["total"]["running_hours"])
    total = eventually(lambda: (now := ok(report())["total"])["running_hours"] > first and now)
    table = report(by="workspace,label:user", format="csv")

    age = datetime.now(UTC) - datetime.fromisoformat(made["created_at"])
    assert total["running_hours"] <= age / timedelta(hours=1)
    assert total["cpu_hours"] == pytest.approx(2 * total["running_hours"], abs=1e-5)
    assert total["memory_gib_hours"] == pytest.approx(total["running_hours"], abs=1e-5)
    assert total["storage_gib_hours"] >= 9 * total["running_hours"]
    assert (table.headers["content-type"], "warning" in table.headers) == ("text/csv; charset=utf-8", False)
    (row,) = csv.DictReader(table.text.splitlines())
    assert (row["workspace"], row["label:user"]) == (made["name"], "'=ada")


def test_usage_over_a_range_of_stored_days(make):
    account, now = make.account(), datetime.now(UTC)
    days = [now.date() - timedelta(days=age) for age in (40, 29, 2)]
    for hours, day in enumerate(days, start=1):
        stored = usage.Day(day, now - timedelta(days=1))
        stored.add(usage.Subject("gone", ()), usage.Amounts(running=3600 * hours))
        metadata = kept_for(account.namespace, account.name, f"usage.{day}", **{usage.USAGE_LABEL: str(day)})
        cluster.apply(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": metadata,
                "data": {usage.ENTRY: stored.text()},
            }
        )

    def hours(**query):
        reply = account.http.get("v1/usage", params=query)
        assert "warning" not in reply.headers
        return [(each["day"], each["running_hours"]) for each in ok(reply)["rows"]]

    assert hours() == [(str(days[1]), 2), (str(days[2]), 3)]
    assert hours(**{"from": "0001-01-01", "to": str(days[1])}, by="") == [(None, 3)]
    assert hours(to="9999-12-31") == hours(to="0001-01-01") == []
    for query in ({"from": "9999-01-01"}, {"to": "yesterday"}, {"by": "hour"}, {"format": "xml"}):
        refused(account.http.get("v1/usage", params=query), 422, "invalid_request")


async def test_the_official_mcp_client_makes_uses_and_ends_a_workspace_whose_usage_stays(account, made):
    async with (
        httpx2.AsyncClient(headers=dict(account.http.headers), timeout=90, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{accounts.public_url()}/mcp", http_client=http)) as client,
    ):

        async def call(name, fails=False, **arguments):
            result = await client.call_tool(name, arguments)
            assert result.is_error == fails, result
            return json.loads(result.content[0].text)

        schemas = {each.name: each.input_schema for each in (await client.list_tools()).tools}
        new = await call("workspace_create", ttl=600, labels={"by": "mcp"}, allow=[])
        own = {"workspace": new["name"]}
        await call("file_write", **own, path="a", content="by MCP")

        assert schemas["exec"]["required"] == ["workspace"]
        assert (new["state"], new["allow"], "key" in new) == ("running", [], False)
        assert (await call("exec", **own, command="cat a"))["output"] == "by MCP"
        assert (await call("exec", workspace=made["name"], command="cat a"))["exit_code"] == 1
        assert "workspace" in (await call("exec", fails=True, command="true"))["message"]
        assert (await call("workspace_list", label=["by=mcp"]))["workspaces"] == [new]
        assert "read_on" in await call("workspace_list", limit=1)
        assert (await call("workspace_extend", **own))["expires_at"] > new["expires_at"]
        assert (await call("account"))["used"]["running"] == 2
        assert (await call("workspace_stop", **own))["state"] == "stopped"
        assert (await call("workspace_start", **own, wait=0))["state"] == "starting"
        await call("workspace_delete", **own)
        assert (await call("me", fails=True, **own))["error"] == "workspace_not_found"

    def used():
        return ok(account.http.get("v1/usage", params={"label": "by=mcp", "by": "workspace"}))["rows"]

    assert [each["workspace"] for each in eventually(used, every=0.5)] == [new["name"]]


def test_a_workspaces_own_mcp_endpoint_is_the_same_for_an_accounts_key(account, made, agent):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    assert ok(agent.post("mcp", json=listing)) == ok(
        account.client(key=made["key"]).post("mcp", json=listing)
    )
