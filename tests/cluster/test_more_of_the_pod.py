"""Mounts, extended resources and ephemeral storage. The device is made up: only the node's status has it."""

import contextlib
import json
import os
import secrets

import pytest

from tests.cluster import accounts, snapshots
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, printed, refused
from tests.cluster.cli import as_owner, execbay
from tests.cluster.pools import Pool
from tests.cluster.snapshots import SAVER, restore, take
from tests.cluster.workspaces import BUSYBOX, Workspace, assert_reported, manifest
from tests.waiting import eventually

WIDGET = "example.com/widget"
MOUNTABLE = "execbay.dev/mountable"
EPHEMERAL = {"kind": "Ephemeral"}
KEYS = [{"name": "agent", "permissions": ["exec", "files", "links", "snapshots", "executor.run"]}]


def widgets(count):
    return {"limits": {WIDGET: count}}


@contextlib.contextmanager
def team_claim(**labels):
    name = f"data-{secrets.token_hex(3)}"
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": name, "labels": labels}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
    try:
        yield name
    finally:
        cluster.kubectl("delete", "pvc", name, "--wait=false")


@pytest.fixture(scope="module")
def one_widget():
    def offer(count):
        change = json.dumps({"status": {"capacity": {WIDGET: count}, "allocatable": {WIDGET: count}}})
        cluster.kubectl("patch", "node", node, "--subresource=status", "--type=merge", "--patch", change)

    node = cluster.get("nodes")["items"][0]["metadata"]["name"]
    offer("1")
    yield
    offer(None)


@pytest.fixture(scope="module")
def data():
    with team_claim(**{MOUNTABLE: "true"}) as name:
        yield name


@pytest.fixture(scope="module")
def writer(module_workspace, data, one_widget):
    """It has a volume of its own, the shared one, and the node's only widget."""
    mounts = [{"claim": data, "path": "/mnt/team/data"}]
    spec = {"plan": "devices", "resources": widgets(1), "storage": {"keepSystem": True}}
    with snapshots.clearing_up(module_workspace(**SAVER, **spec, mounts=mounts)) as workspace:
        yield workspace.running()


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["/execbay/lib"], "a place of its own"),
        (["/workspace/data"], "a place of its own"),
        (["/var"], "a place of its own"),
        (["/data/../work"], "should match"),
        (["/data", "/data/inner"], "inside the path of another"),
    ],
)
def test_a_mount_in_the_way_of_another_is_refused_as_it_is_applied(paths, words):
    mounts = [{"claim": f"claim-{position}", "path": path} for position, path in enumerate(paths)]
    given = json.dumps(manifest("never", mounts=mounts))

    assert words in cluster.attempt("apply", "--dry-run=server", "--filename=-", stdin=given).stderr


def test_only_a_labelled_claim_that_is_no_workspaces_own_is_mounted(writer, new_workspace):
    own = writer.status()["volumeClaimName"]
    cluster.kubectl("label", "pvc", own, f"{MOUNTABLE}=true")
    with team_claim() as closed:
        mounts = [{"claim": name, "path": f"/{name}"} for name in (closed, own, "absent")]
        workspace = new_workspace(image=BUSYBOX, mounts=mounts)

        assert_reported(
            workspace, "MountRefused", f"{closed} lacks the label", "own volume", "absent does not exist"
        )
        assert "lacks the label" in refused(workspace.agent().exec("true"), 409, "executor_not_ready")
        assert workspace.children("pods") == []

        cluster.kubectl("label", "pvc", closed, f"{MOUNTABLE}=true")
        workspace.patch(mounts=mounts[:1], suspend=True)
        workspace.await_condition("Ready", "True", "Suspended")


def test_mounted_data_is_outside_snapshots_restores_and_the_kept_system(writer):
    agent = writer.agent()
    agent.sh("cd /mnt/team; head -c 3000000 /dev/urandom >data/big; echo 1 >data/note; echo 1 >beside")
    snapshot = take(agent)
    agent.sh("cd /mnt/team; echo 2 >data/note; echo 2 >data/later; echo 2 >beside; rm data/big")

    ok(restore(agent, snapshot))

    assert snapshot["bytes"] < 1_000_000
    assert agent.sh("cd /mnt/team; cat beside data/note; ls data | grep -v common").split() == [
        "1",
        "2",
        "later",
        "note",
    ]
    agent.sh("head -c 3000000 /dev/urandom >/mnt/team/data/big; echo 3 >/mnt/team/beside")
    ok(agent.post("v1/restart"))
    assert agent.sh("cat /mnt/team/beside; wc -c </mnt/team/data/big").split() == ["3", "3000000"]
    assert int(agent.sh("du -sk /var/lib/execbay/system").split()[0]) < 1000


def test_a_device_is_bounded_by_the_plan_and_then_by_the_node(writer, new_workspace):
    assert ok(writer.agent().get("v1/me"))["extended_resources"] == {WIDGET: 1}
    second = new_workspace(image=BUSYBOX, storage=EPHEMERAL, resources=widgets(1))
    assert_reported(second, "OverPlan", f"{WIDGET} is 1", "at most 0")

    second.patch(plan="devices", resources={"limits": {"memroy": "1Gi"}})
    assert_reported(second, "SettingRefused", "memroy is not cpu")

    second.patch(resources={"limits": {"memroy": None}})
    assert f"Insufficient {WIDGET}" in second.await_condition("Ready", "False", "Unschedulable")["message"]


def test_a_volume_outlasts_a_change_to_ephemeral(new_workspace):
    workspace = new_workspace(image=BUSYBOX, storage={"keepSystem": True}).running()
    agent, claim = workspace.agent(), workspace.status()["volumeClaimName"]
    agent.sh("echo precious >kept")

    workspace.patch(storage={**EPHEMERAL, "keepSystem": False})
    assert_reported(workspace, "StorageKindDiffers", claim)
    ok(agent.post("v1/restart"))

    assert agent.sh("cat kept") == "precious"
    assert ok(agent.get("v1/me"))["storage_kind"] == "persistent"


def test_an_ephemeral_workspace_has_no_claim_and_loses_only_its_own_files(data, writer, new_workspace):
    writer.agent().sh("echo shared >/mnt/team/data/common")
    mounts = [{"claim": data, "path": "/data", "readOnly": True}]
    workspace = new_workspace(image=BUSYBOX, keys=KEYS, storage=EPHEMERAL, mounts=mounts).running()
    agent = workspace.agent()
    me = ok(agent.get("v1/me"))

    assert (me["storage_kind"], me["mounts"]) == ("ephemeral", [{"path": "/data", "read_only": True}])
    assert workspace.children("persistentvolumeclaims") == []
    assert "Read-only" in agent.run("touch /data/new")["output"]
    assert agent.sh("stat -c %a /root") == writer.agent().sh("stat -c %a /root")
    assert printed(agent.jail("echo mine >/work/x; cat /work/x; test ! -e /data")) == "mine"
    ended = agent.run("echo one >file; echo two >/root/file")
    link = ok(agent.post("v1/links", json={"path": "file"}))["url"]
    assert workspace.client().get(link).text == "one\n"

    workspace.stop()

    for response in (agent.get("files/file"), agent.post("v1/snapshots", json={})):
        assert "ephemeral" in refused(response, 409, "executor_not_ready")
    assert workspace.client().get(link).status_code == 409
    assert agent.read(ended)["state"] == "lost"
    assert workspace.children("pods") == []
    assert agent.sh("ls /workspace /root | grep -c file; cat /data/common") == "0\nshared"


def test_an_ephemeral_pool_and_its_workspaces_start_from_a_snapshot(new_workspace):
    pool = Pool()
    with (
        snapshots.clearing_up(new_workspace(**SAVER, storage=EPHEMERAL)) as source,
        contextlib.ExitStack() as end,
    ):
        agent = source.agent()
        agent.sh("echo file >file; echo tool >/tool")
        snapshot = take(agent)
        assert "ephemeral" in refused(restore(agent, snapshot), 409, "restore_failed")
        source.delete()
        spec = {"storage": EPHEMERAL, "from": {"snapshot": snapshot["name"]}}
        end.callback(cluster.kubectl, "delete", "workspacepool", pool.name, "--ignore-not-found")
        pool.apply(1, **spec)
        waiting = pool.full()
        assert pool.children("persistentvolumeclaims") == []

        fork = new_workspace(**SAVER, **spec, pool=pool.name).running()
        end.close()
        agent = fork.agent()

        assert {fork.pod()["metadata"]["name"]} == waiting
        assert "RestartPending" not in fork.conditions()
        assert agent.sh("cat file /tool; echo changed >file") == "file\ntool"
        ok(agent.post("v1/reset"))
        assert agent.sh("cat file /tool") == "file\ntool"
    ok(agent.post("v1/restart"))
    assert agent.run("test -e file || test -e /tool")["exit_code"] == 1
    assert fork.conditions()["FromSnapshot"]["reason"] == "StartedEmpty"


def test_an_accounts_caller_gets_the_templates_mounts_and_at_most_its_devices(data):
    given = {"mounts": [{"claim": data, "path": "/data"}], "resources": widgets(2), "storage": EPHEMERAL}
    with accounts.made() as make:
        templates = [make.template(workspace={**accounts.POD_FREE, **given})]
        account, poor = (make.account(templates=templates, plan=plan) for plan in ("devices", "premium"))

        made = account.create(resources=widgets(1))

        assert (made["storage_kind"], made["extended_resources"]) == ("ephemeral", {WIDGET: 1})
        assert made["mounts"] == [{"path": "/data", "read_only": False}]
        assert ok(account.http.get("v1/account"))["templates"][0]["extended_resources"] == {WIDGET: 2}
        assert "at most 2" in refused(account.post(resources=widgets(3)), 403, "over_template")
        refused(account.post(mounts=[]), 422, "invalid_request")
        assert "at most 0" in refused(poor.post(), 409, "template_unusable")
        assert poor.create(resources=widgets(0))["extended_resources"] == {}


def test_a_fork_of_an_ephemeral_workspace_has_its_files():
    with accounts.made() as make:
        account = make.account(templates=[make.template(workspace={"storage": EPHEMERAL})])
        source = account.create()["name"]
        account.at(source).sh("echo copied >file")

        (fork,) = ok(account.http.post(f"v1/workspaces/{source}/fork", json={"count": 1}))["workspaces"]

        assert (fork["storage_kind"], account.at(fork["name"]).sh("cat file")) == ("ephemeral", "copied")


def test_the_command_sets_all_three_and_tells_of_them(data):
    workspace = Workspace()
    flags = ["--plan=free", "--ephemeral", f"--mount={data}:/data:ro", f"--resource={WIDGET}=0"]
    try:
        as_owner("create", workspace.name, *flags)
        url, key = workspace.credentials()
        told = eventually(
            lambda: execbay("status", env=os.environ | {"EXECBAY_URL": url, "EXECBAY_KEY": key}).stdout
        )

        assert workspace.get()["spec"]["resources"]["limits"][WIDGET] == 0
        assert "ephemeral: they go at a stop" in told
        assert "/data (read-only)" in told
    finally:
        workspace.remove_all()
