from datetime import UTC, datetime, timedelta

import e2b
import httpx
import pytest
from e2b import (
    ALL_TRAFFIC,
    AuthenticationException,
    BuildException,
    SandboxException,
    SandboxNotFoundException,
    SandboxQuery,
    SandboxState,
    TemplateException,
    TimeoutException,
    VolumeException,
)

from tests.waiting import eventually

NO_ID = "0" * 32


def ids(paginator):
    return [each.sandbox_id for each in paginator.next_items()]


def test_a_sandbox_is_described_and_gets_more_time(sdk, sandbox):
    sandbox.set_timeout(timeout=2000, headers={"X-Mine": "a"})
    sdk.Sandbox.set_timeout(sandbox.sandbox_id, 1000, request_timeout=60)

    info = sandbox.get_info()

    assert (info.sandbox_id, info.state, info.metadata) == (sandbox.sandbox_id, "running", {"shared": "yes"})
    assert timedelta(seconds=900) < info.end_at - datetime.now(UTC) <= timedelta(seconds=1000)
    assert sdk.Sandbox.get_info(sandbox.sandbox_id).template_id == "code-interpreter-v1"
    assert sandbox.is_running(request_timeout=60)


def test_metrics(sdk, sandbox):
    now = datetime.now(UTC)

    latest = eventually(
        lambda: sandbox.get_metrics(start=now - timedelta(hours=1), end=now + timedelta(hours=1))
    )

    assert 0 < latest[-1].mem_used < latest[-1].mem_total
    assert sdk.Sandbox.get_metrics(sandbox.sandbox_id, end=now - timedelta(days=1)) == []


def test_a_sandboxs_life(sdk, shared):
    network = {"allow_out": ["near.test"], "deny_out": [ALL_TRAFFIC], "mask_request_host": "inner:${PORT}"}
    made = sdk.Sandbox.create(
        template="base",
        request_timeout=200,
        metadata={"odd key": "a&b=é"},
        network=network | {"allow_public_traffic": False},
        lifecycle={"on_timeout": "pause", "auto_resume": False},
    )
    made.files.write("note", "kept")
    info = made.get_info()
    assert (info.network["allow_out"], info.lifecycle["on_timeout"]) == (["near.test"], "pause")

    made.pause()
    made.beta_pause()

    assert not made.is_running()
    with pytest.raises(TimeoutException):
        made.commands.run("true")
    paused = SandboxQuery(metadata={"odd key": "a&b=é"}, state=[SandboxState.PAUSED])
    eventually(lambda: ids(sdk.Sandbox.list(query=paused)) == [made.sandbox_id])
    first = sdk.Sandbox.list(limit=1)
    assert (ids(first), first.has_next) == ([made.sandbox_id], True)
    assert ids(sdk.Sandbox.list(limit=1, next_token=first.next_token)) == [shared.sandbox_id]
    assert made.connect(timeout=600).files.read("note") == "kept"

    assert made.kill()

    eventually(lambda: not made.is_running())
    assert not sdk.Sandbox.kill(made.sandbox_id)


def test_a_snapshot_is_a_template(sdk, sandbox, folder):
    sandbox.files.write(f"{folder}/note", "kept")

    taken = sandbox.create_snapshot().snapshot_id

    eventually(lambda: [each.snapshot_id for each in sandbox.list_snapshots(limit=1).next_items()] == [taken])
    if not sdk.is_async:
        with sdk.Sandbox.beta_create(taken, auto_pause=True, allow_internet_access=False) as copy:
            assert (copy.files.read(f"{folder}/note"), copy.get_info().allow_internet_access) == (
                "kept",
                False,
            )
    assert sdk.Sandbox.delete_snapshot(snapshot_id=taken)
    eventually(lambda: not sdk.Sandbox.delete_snapshot(taken))


def test_a_port_has_a_host(sdk, sandbox, folder):
    port = 8200 + sdk.is_async
    sandbox.files.write(f"{folder}/page", "served")
    sandbox.commands.run(f"python -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 &", cwd=folder)
    host = sandbox.get_host(port=port)
    url = f"http://127.0.0.1:{host.rpartition(':')[2]}/page"
    token = {"E2B-Traffic-Access-Token": sandbox.traffic_access_token}

    with httpx.Client(headers={"Host": host}, trust_env=False) as http:
        eventually(lambda: http.get(url, headers=token).text == "served")
        assert http.get(url).is_client_error


def test_each_failure(sdk):
    for call in (sdk.Sandbox.connect, sdk.Sandbox.get_info, sdk.Sandbox.pause, sdk.Sandbox.create_snapshot):
        with pytest.raises(SandboxNotFoundException):
            call(NO_ID)
    with pytest.raises(SandboxNotFoundException):
        sdk.Sandbox.set_timeout(NO_ID, 60)
    with pytest.raises(AuthenticationException):
        sdk.Sandbox.create(api_key="e2b_" + "0" * 40)
    with pytest.raises(SandboxException, match=r"404.*missing"):
        sdk.Sandbox.create("missing")


def test_what_is_absent_is_refused(sdk):
    with pytest.raises(SandboxException, match="MCP gateway"):
        sdk.Sandbox.create(mcp={"fetch": {}})
    with pytest.raises(SandboxException, match="mount a volume"):
        sdk.Sandbox.create(volume_mounts={"/data": "name"})
    for call in (sdk.Volume.create, sdk.Volume.connect, sdk.Volume.get_info, sdk.Volume.destroy):
        with pytest.raises((VolumeException, SandboxException), match="501"):
            call("name")
    with pytest.raises((VolumeException, SandboxException), match="501"):
        sdk.Volume.list()
    template = e2b.Template().from_image("localhost/debian:dev")
    build = e2b.BuildInfo(template_id="a", build_id="b", name="a", alias="a", tags=[])
    for call in (
        lambda: sdk.Template.build(template, "name"),
        lambda: sdk.Template.build_in_background(template, "name"),
        lambda: sdk.Template.get_build_status(build),
        lambda: sdk.Template.assign_tags("name:a", "b"),
        lambda: sdk.Template.remove_tags("name", "b"),
        lambda: sdk.Template.get_tags("name"),
        lambda: sdk.Template.exists("name"),
        lambda: sdk.Template.alias_exists("name"),
    ):
        with pytest.raises((BuildException, TemplateException), match="501"):
            call()
