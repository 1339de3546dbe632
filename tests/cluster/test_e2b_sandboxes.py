"""The control plane, through E2B's own Python SDK. A test that takes `sdk` runs with both of its classes."""

import inspect
import logging
from datetime import UTC, datetime, timedelta
from typing import get_args

import e2b
import pytest
from e2b import ALL_TRAFFIC, AsyncSandbox, Sandbox, SandboxQuery, SandboxState
from e2b.exceptions import (
    AuthenticationException,
    RateLimitException,
    SandboxException,
    SandboxNotFoundException,
    SandboxNotRunningException,
    TemplateException,
)

from execbay_crds.workspace import Permission
from tests.cluster import accounts, e2b_clients, network
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.cli import as_owner
from tests.waiting import eventually

LASTING = {
    "image": None,
    "storage": {"keepSystem": True, "size": "1Gi"},
    "resources": {"limits": {"cpu": "2", "memory": "512Mi"}},
    "keys": [{"name": "agent", "permissions": get_args(Permission)}],
}
METADATA = {"user": "ada", "any key & =/%41": "ünï\n%20+&=" + "x" * 300, "empty": ""}
HOUR = 3600
# The SDK's own limit is too short for a start on a loaded machine.
PATIENT = {"request_timeout": 200}


@pytest.fixture(scope="module")
def maker():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def templates(maker):
    return {
        "lasting": maker.template(workspace=LASTING, maxTTL="2h"),
        "closed": maker.template(workspace={"egress": {"allow": ["*.example.test"]}}),
        "approved": maker.template(workspace=accounts.POD_FREE),
    }


@pytest.fixture(scope="module")
def account(maker, templates):
    return maker.account(templates=list(templates.values()))


@pytest.fixture(scope="module", autouse=True)
def _pointed_at_the_cluster(account):
    with pytest.MonkeyPatch.context() as environment:
        for name, value in e2b_clients.variables(account).items():
            environment.setenv(name, value)
        yield


@pytest.fixture(params=[Sandbox, AsyncSandbox], ids=["sync", "async"])
def sdk(request):
    return request.param


@pytest.fixture(scope="module")
def shared(_pointed_at_the_cluster):
    options = {"envs": {"GREETING": "hello"}, "cpu_count": 1, "memory_mb": 256, "idempotency_key": "shared"}
    return Sandbox.create(timeout=HOUR, metadata=METADATA, secure=False, **options, **PATIENT)


@pytest.fixture(scope="module")
def closed(shared, templates):
    rules = {"allow_out": ["a.example.test"], "deny_out": lambda context: [context.all_traffic]}
    return Sandbox.create(templates["closed"], HOUR, {"user": "ada"}, network=rules, **PATIENT)


async def done(result):
    return await result if inspect.isawaitable(result) else result


async def output(sandbox, command):
    return (await done(sandbox.commands.run(command))).stdout


async def pages(paginator):
    found = []
    while paginator.has_next:
        found.append(await done(paginator.next_items()))
    return found


def manifest(account, sandbox):
    found = account.workspaces().values()
    return next(
        (each for each in found if each["metadata"]["uid"].replace("-", "") == sandbox.sandbox_id), None
    )


def name_of(account, sandbox):
    return manifest(account, sandbox)["metadata"]["name"]


def replicas(name):
    return cluster.get("executor", name)["spec"]["replicas"]


def is_in(moment, seconds, since):
    """Whether it lies that many seconds after some time between `since` and now."""
    slack = timedelta(seconds=3)
    return since - slack <= moment - timedelta(seconds=seconds) <= datetime.now(UTC) + slack


def end_of(account, sandbox):
    return datetime.fromisoformat(manifest(account, sandbox)["spec"]["expiresAt"])


async def test_a_sandbox_is_a_workspace_with_what_was_asked_for(sdk, shared, account, templates):
    sandbox = await done(sdk.connect(shared.sandbox_id, **PATIENT))
    info, spec = await done(sandbox.get_info()), manifest(account, shared)["spec"]

    assert await output(sandbox, "echo $GREETING") == "hello\n"
    assert await done(sandbox.is_running()) is True
    assert (info.metadata, spec["labels"]) == (METADATA, {"user": "ada", "empty": ""})
    assert (info.state, info.template_id, info.name) == ("running", *[templates["lasting"]] * 2)
    assert (info.cpu_count, info.memory_mb, spec["resources"]["limits"]["memory"]) == (1, 256, "256Mi")
    assert info.lifecycle["on_timeout"] == "kill"
    assert sandbox.get_host(80) == f"80-{shared.sandbox_id}.{info.sandbox_domain}"
    assert info.sandbox_domain.startswith("previews.localhost:")


async def test_a_creation_that_is_repeated_makes_nothing(sdk, shared):
    options = {"envs": {"GREETING": "hello"}, "cpu_count": 1, "memory_mb": 256, "idempotency_key": "shared"}

    again = await done(sdk.create(timeout=HOUR, metadata=METADATA, **options))

    assert again.sandbox_id == shared.sandbox_id
    with pytest.raises(SandboxException, match=r"409: .* another body"):
        await done(sdk.create(timeout=HOUR, metadata={"user": "bob"}, **options))


async def test_lists_are_filtered_ordered_and_paged(sdk, shared, closed, templates):
    async def found(limit=None, order=None, metadata=None, **query):
        query = SandboxQuery(metadata=metadata or {"user": "ada"}, **query)
        listed = await pages(sdk.list(query=query, limit=limit, order=order))
        return [[each.sandbox_id for each in page] for page in listed]

    old, new = shared.sandbox_id, closed.sandbox_id
    await done((first := sdk.list(SandboxQuery(metadata={"user": "ada"}), limit=1)).next_items())
    [[rest]] = await pages(sdk.list(SandboxQuery(metadata={"user": "ada"}), next_token=first.next_token))

    assert (rest.sandbox_id, rest.metadata) == (old, METADATA)
    assert await found(limit=1) == [[new], [old]]
    assert await found(limit=1, order="asc") == [[old], [new]]
    assert await found(metadata=METADATA) == [[old]]
    assert await found(metadata={"user": "ada", "empty": "no"}) == [[]]
    assert await found(state=[SandboxState.PAUSED]) == [[]]
    assert await found(state=[SandboxState.RUNNING, SandboxState.PAUSED]) == [[new, old]]
    assert await found(template=templates["closed"]) == [[new]]
    assert await found(template="base") == [[old]]
    assert await found(template="none-such") == await found(template="No such: name") == [[]]
    assert await found(started_after=closed.get_info().started_at) == [[new]]
    with pytest.raises(SandboxException, match="400: limit"):
        await found(limit=101)


async def test_a_time_out_moves_both_ways_but_connect_only_extends_it(sdk, shared, account):
    since, sandbox = datetime.now(UTC), await done(sdk.connect(shared.sandbox_id, **PATIENT))

    await done(sandbox.set_timeout(1000))
    await done(sandbox.connect(timeout=10))
    assert is_in((await done(sandbox.get_info())).end_at, 1000, since)
    assert is_in(end_of(account, shared), 1000, since)

    with pytest.raises(SandboxException, match=r"403: timeout: .* maxTTL"):
        await done(sdk.set_timeout(shared.sandbox_id, 3 * HOUR))
    await done(sdk.connect(shared.sandbox_id, timeout=3 * HOUR))
    born = datetime.fromisoformat(manifest(account, shared)["metadata"]["creationTimestamp"])
    assert timedelta(0) <= born + timedelta(hours=2) - end_of(account, shared) <= timedelta(seconds=2)


@network.needs_outside
async def test_network_rules_become_the_allow_list(sdk, shared):
    sandbox = await done(sdk.connect(shared.sandbox_id, **PATIENT))

    def reaches(address):
        status = shared.commands.run(f"curl -s -m 5 -o /dev/null -w '%{{http_code}}' http://{address}/; true")
        return status.stdout == "200"

    await done(sandbox.update_network({"allow_out": [network.FAR], "deny_out": [ALL_TRAFFIC]}))
    info = await done(sandbox.get_info())
    assert (info.network["allow_out"], info.network["deny_out"]) == ([network.FAR], [ALL_TRAFFIC])
    eventually(lambda: reaches(network.FAR) and not reaches(network.NEAR))

    await done(sdk.update_network(shared.sandbox_id, {"allow_internet_access": False}))
    assert (await done(sandbox.get_info())).allow_internet_access is False
    eventually(lambda: not reaches(network.FAR))

    await done(sandbox.update_network({}))
    eventually(lambda: reaches(network.NEAR))


async def test_a_template_bounds_the_network_and_one_that_keeps_no_system_cannot_pause(sdk, closed, account):
    for rules in ({"allow_out": ["other.test"], "deny_out": [ALL_TRAFFIC]}, {"allow_out": ["other.test"]}):
        with pytest.raises(SandboxException, match=r"403: .*other\.test"):
            await done(sdk.update_network(closed.sandbox_id, rules))
    with pytest.raises(SandboxException, match="400: A pause would lose files"):
        await done(sdk.pause(closed.sandbox_id))
    with pytest.raises(SandboxException, match=r"403: .*permission snapshots"):
        await done(sdk.create_snapshot(closed.sandbox_id))

    assert manifest(account, closed)["spec"]["egress"]["allow"] == ["a.example.test"]
    assert replicas(name_of(account, closed)) == 1


async def test_metrics_follow_what_the_sandbox_does(sdk, shared):
    sandbox = await done(sdk.connect(shared.sandbox_id, **PATIENT))
    assert await done(sandbox.get_metrics())
    since = datetime.now(UTC)
    busy = shared.commands.run("python3 -c 'held = b\"x\" * 2**26\nwhile True: pass'", background=True)

    def shows_it():
        return [each for each in shared.get_metrics(since) if each.mem_used > 2**26 and each.cpu_used_pct > 2]

    try:
        sample = eventually(shows_it, 60, every=0.5)[0]
    finally:
        busy.kill()

    assert (sample.cpu_count, sample.mem_total) == (1, 256 * 2**20)
    assert sample.cpu_used_pct < 120
    assert 0 < sample.disk_used < sample.disk_total
    assert await done(sdk.get_metrics(shared.sandbox_id, sample.timestamp, sample.timestamp)) == [sample]
    assert await done(sandbox.get_metrics(end=since - timedelta(days=1))) == []


async def test_a_pause_keeps_the_files_and_only_connect_undoes_it(sdk, account):
    sandbox = await done(
        sdk.create(allow_internet_access=False, lifecycle={"paused_retention": 900}, **PATIENT)
    )
    name, since = name_of(account, sandbox), datetime.now(UTC)
    assert manifest(account, sandbox)["spec"]["egress"]["allow"] == []
    await output(sandbox, "echo kept >/opt/file; setsid sleep 999 >/dev/null 2>&1 &")

    assert await done(sandbox.pause(mode="filesystem", strict=True)) is True
    assert await done(sdk.beta_pause(sandbox.sandbox_id, keep_memory=False)) is False
    assert await done(sdk.beta_pause(sandbox.sandbox_id, keep_memory=True)) is False

    info = await done(sandbox.get_info())
    assert info.state == "paused"
    assert is_in(info.paused_expires_at, 900, since)
    assert await done(sandbox.is_running()) is False
    with pytest.raises(SandboxNotRunningException, match="paused"):
        await output(sandbox, "true")
    with pytest.raises(SandboxNotFoundException):
        await done(sandbox.set_timeout(5))
    assert (replicas(name), manifest(account, sandbox)["spec"].get("suspend", False)) == (0, False)

    await done(sandbox.set_paused_retention(None))
    assert end_of(account, sandbox) > since + timedelta(minutes=100)

    as_owner("suspend", name, "--reason", "Not now.")
    with pytest.raises(SandboxException, match=r"409: .*suspended.*Not now"):
        await done(sandbox.connect(timeout=5))
    assert replicas(name) == 0
    assert end_of(account, sandbox) > since + timedelta(minutes=100)
    as_owner("resume", name)

    await done(sandbox.connect(timeout=600, on_resume="reboot"))
    assert await output(sandbox, "cat /opt/file; grep -lx sleep /proc/*/comm; true") == "kept\n"
    assert is_in(end_of(account, sandbox), 600, since)

    assert await done(sandbox.kill()) is True
    assert await done(sdk.kill(sandbox.sandbox_id)) is False
    assert await done(sandbox.is_running()) is False
    eventually(lambda: manifest(account, sandbox) is None)
    lines = [each for each in accounts.audit_trail(account) if each["workspace"].endswith(name)]
    assert {"workspace.create", "workspace.update", "workspace.delete"} <= {each["message"] for each in lines}
    assert {each["what"].get("paused") for each in lines} >= {True, False}


async def test_snapshots_and_forks_carry_the_files(sdk, shared, account, templates):
    source, name = await done(sdk.connect(shared.sandbox_id, **PATIENT)), f"with-{sdk.__name__}"
    await output(source, "echo older >/opt/state")
    older = await done(source.create_snapshot(name, mode="filesystem"))
    await output(source, "echo newer >/opt/state")
    newer = await done(sdk.create_snapshot(shared.sandbox_id, name, **PATIENT))

    listed = await pages(source.list_snapshots(limit=1, name=name))
    assert [[(each.snapshot_id, each.names) for each in page] for page in listed] == [
        [(newer.snapshot_id, [name])],
        [(older.snapshot_id, [name])],
    ]
    assert await pages(sdk.list_snapshots(sandbox_id="0" * 32)) == [[]]
    assert newer.snapshot_id in {each["name"] for each in ok(account.http.get("v1/snapshots"))["snapshots"]}
    with pytest.raises(SandboxException, match=r"409: .* a template's"):
        await done(source.create_snapshot(templates["closed"]))

    by_id = sdk is Sandbox
    made = await done(sdk.create(older.snapshot_id if by_id else name, metadata={"from": name}, **PATIENT))
    assert await output(made, "cat /opt/state") == ("older\n" if by_id else "newer\n")
    await output(made, "echo forked >/opt/state")
    since = datetime.now(UTC)
    forks = await done(
        made.fork(timeout=700, count=2) if by_id else sdk.fork(made.sandbox_id, timeout=700, **PATIENT)
    )

    assert len({made.sandbox_id, *(each.sandbox_id for each in forks)}) == (3 if by_id else 2)
    for fork in forks:
        assert await output(fork, "cat /opt/state") == "forked\n"
        assert (await done(fork.get_info())).metadata == {"from": name}
        assert is_in(end_of(account, fork), 700, since)
        await done(fork.kill())
    if by_id:
        with made:
            pass
    else:
        async with made:
            pass
    assert await done(made.is_running()) is False
    assert [await done(sdk.delete_snapshot(each)) for each in (older.snapshot_id, name, name)] == [
        True,
        True,
        False,
    ]
    with pytest.raises(TemplateException, match="WorkspaceTemplate"):
        await done(sdk.delete_snapshot(templates["closed"]))


def test_a_time_out_kills_and_counts_from_the_end_of_the_start(account, templates):
    sandbox = Sandbox.create(templates["closed"], timeout=4, **PATIENT)

    assert sandbox.is_running()
    eventually(lambda: not sandbox.is_running(), every=0.5)
    eventually(lambda: manifest(account, sandbox) is None)


def test_a_time_out_can_pause_and_a_call_can_resume(account):
    with Sandbox.create(
        timeout=600, lifecycle={"on_timeout": "pause", "auto_resume": True}, **PATIENT
    ) as sandbox:
        name = name_of(account, sandbox)
        sandbox.files.write("/opt/file", "kept")
        sandbox.set_timeout(1)

        eventually(lambda: replicas(name) == 0)
        info = sandbox.get_info()
        assert (info.state, info.lifecycle["on_timeout"], info.lifecycle["auto_resume"]) == (
            "paused",
            "pause",
            True,
        )
        assert not sandbox.is_running()

        since = datetime.now(UTC)
        assert sandbox.files.read("/opt/file") == "kept"
        assert is_in(sandbox.get_info().end_at, 600, since)


REFUSED = {
    "404: The account has no template nothing": {"template": "nothing"},
    "404: The account has no such template": {"template": "some/thing:v1"},
    "403: timeout": {"timeout": 3 * HOUR},
    "403: .*cpu may be at most 2": {"cpu_count": 3},
    "403: .*memory may be at most 512Mi": {"memory_mb": 1024},
    "403: allowPublicTraffic": {"network": {"allow_public_traffic": True}},
    "400: metadata: may have 32 KiB": {"metadata": {"large": "x" * 40_000}},
    "400: envVars": {"envs": {"A=B": "c"}},
    "400: env can't hold a vault reference": {"envs": {"TOKEN": "vault://github/token"}},
    "400: mcp": {"mcp": {"duckduckgo": {}}},
    "400: iam": {"iam": {"tokens": {"cloud": {"audience": "a", "token_type": "JWT-SVID"}}}},
    "400: volumeMounts": {"volume_mounts": {"/data": "datasets"}},
    "400: denyOut": {"network": {"deny_out": ["192.0.2.1"]}},
    "400: network.allowOut": {"network": {"allow_out": ["https://example.test"]}},
    "400: network.rules": {"network": {"rules": {"a.test": [{"transform": {"headers": {"A": "b"}}}]}}},
    "400: network.egressProxy": {"network": {"egress_proxy": {"address": "proxy.test:1080"}}},
    "400: network.dnsServers": {"network": {"dns_servers": ["192.0.2.53"]}},
    "400: network.httpsPorts": {"network": {"https_ports": [443]}},
    "400: network.exposeLocalhostPorts": {"network": {"expose_localhost_ports": False}},
    "400: network.maskRequestHost": {"network": {"mask_request_host": "a b"}},
}


async def test_what_cannot_be_had_is_refused_by_name_and_makes_nothing(sdk, account, templates):
    before = set(account.workspaces())
    by_template = {
        "409: .*approve each start": {"template": templates["approved"]},
        "400: A pause would lose": {"template": templates["closed"], "lifecycle": {"on_timeout": "pause"}},
    }

    for message, options in (REFUSED | by_template).items():
        with pytest.raises(SandboxException, match=message):
            await done(sdk.create(**options))

    assert set(account.workspaces()) <= before


async def test_memory_and_a_new_size_are_refused_by_name(sdk, shared):
    for message, call in {
        "memory: execbay keeps files and not": lambda: sdk.create_snapshot(shared.sandbox_id, mode="full"),
        "cpuCount": lambda: sdk.connect(shared.sandbox_id, on_resume={"cpu_count": 2}),
        "memoryMB": lambda: sdk.connect(shared.sandbox_id, on_resume={"memory_mb": 512}),
    }.items():
        with pytest.raises(SandboxException, match=f"400: {message}"):
            await done(call())

    assert shared.is_running()


async def test_an_accounts_limit_is_refused_at_once(sdk, maker, templates):
    full = maker.account(templates=[templates["closed"]], limits={"workspaces": 0})
    log, statuses = logging.Logger("sdk"), []
    log.handle = lambda record: statuses.append(record.getMessage())

    with pytest.raises(RateLimitException, match="workspaces"):
        await done(sdk.create(api_key=full.key(), logger=log))

    assert "Response 429" in statuses
    reply = full.http.post("api/e2b/v2/sandboxes", json={"templateID": "base"})
    assert (reply.headers["should-retry"], reply.json()["error_code"]) == ("false", "quota_exceeded")


BY_ID = {
    "connect": (),
    "get_info": (),
    "get_metrics": (),
    "set_timeout": (60,),
    "set_paused_retention": (60,),
    "update_network": ({},),
    "pause": (),
    "beta_pause": (),
    "create_snapshot": (),
    "fork": (),
}


async def test_each_method_tells_a_missing_sandbox_from_a_wrong_key(sdk, shared):
    for method, arguments in BY_ID.items():
        with pytest.raises(SandboxNotFoundException):
            await done(getattr(sdk, method)("missing", *arguments))
        with pytest.raises(AuthenticationException):
            await done(getattr(sdk, method)(shared.sandbox_id, *arguments, api_key="e2b_00"))
    for call in (
        lambda: sdk.create(api_key="e2b_00"),
        lambda: sdk.kill(shared.sandbox_id, api_key="e2b_00"),
        lambda: sdk.list(api_key="e2b_00").next_items(),
        lambda: sdk.list_snapshots(api_key="e2b_00").next_items(),
        lambda: sdk.delete_snapshot("any", api_key="e2b_00"),
    ):
        with pytest.raises(AuthenticationException):
            await done(call())


async def test_a_wrong_setting_is_named(sdk, shared, account):
    options, bare = e2b_clients.options(account), accounts.public_url()

    with pytest.raises(AuthenticationException, match="E2B's own keys don't work here"):
        await done(sdk.create(api_key="e2b_" + "0" * 40))
    for call in (sdk.create, lambda **url: sdk.kill(shared.sandbox_id, **url)):
        with pytest.raises(SandboxException, match=r"400: .* under /api/e2b"):
            await done(call(api_url=bare))
    astray = await done(sdk.connect(shared.sandbox_id, **options | {"sandbox_url": bare}))
    for call in (astray.commands.run, astray.files.exists, astray.files.read):
        with pytest.raises(SandboxException, match="under /api/e2b"):
            await done(call("true"))


async def test_the_options_of_a_connection_work(sdk, shared, account):
    options = {"request_timeout": 30, "retries": 0, "http_version": "1.1", "api_headers": {"X-Own": "a"}}

    sandbox = await done(sdk.connect(shared.sandbox_id, **(e2b_clients.options(account) | options)))
    by_plain_key = await done(sdk.get_info(shared.sandbox_id, api_key=account.key(), headers={"X-Own": "a"}))

    assert await output(sandbox, "echo in") == "in\n"
    assert by_plain_key.sandbox_id == shared.sandbox_id


def test_builds_volumes_and_secrets_say_that_they_are_absent():
    template = e2b.Template().from_image("python:3.13")

    for call in (
        lambda: e2b.Template.build(template, "built"),
        lambda: e2b.Template.exists("built"),
        lambda: e2b.Volume.create("data"),
        lambda: e2b.Volume.list(),
        lambda: e2b.Secret.create("token", "value"),
        lambda: e2b.Secret.exists("token"),
    ):
        with pytest.raises(Exception, match="501: execbay does not serve this part"):
            call()
