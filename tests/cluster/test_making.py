"""What the SDK and the command make, and what they delete."""

import asyncio
import signal
import subprocess
import sys
from datetime import UTC, datetime

import anyio
import pytest

import execbay
from execbay_crds import keys
from execbay_kube import managers
from tests.cluster import cli
from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.waiting import eventually

SMALL = {"image": BUSYBOX}
# It gets its volumes, and never becomes ready.
STUCK = {"image": BUSYBOX, "setup": "sleep 600"}
LABEL = "execbay.dev/workspace"


@pytest.fixture
def unmade():
    workspace = Workspace()
    yield workspace
    workspace.remove_all()


def exists(workspace):
    return cluster.attempt("get", "workspace", workspace.name).returncode == 0


def lasting_claims(workspace):
    """Those that nothing is about to delete."""
    listed = [each["metadata"] for each in workspace.children("pvc")]
    return {
        each["uid"] for each in listed if not (each.get("ownerReferences") or "deletionTimestamp" in each)
    }


def assert_nothing_is_left(workspace):
    assert not exists(workspace)
    eventually(lambda: workspace.children("pvc,pods") == [], 60, every=0.3)


def test_the_operator_can_tell_that_someone_waits_for_what_the_sdk_makes(unmade):
    began = datetime.now(UTC)
    with execbay.Client.create(SMALL, name=unmade.name):
        made = cluster.get("workspace", unmade.name, "--show-managed-fields")
    assert managers.written_for_someone(made, since=began)
    assert managers.writer(made) == "kubernetes:execbay"


def test_retained_files_outlast_every_create_until_they_are_given_up(unmade):
    with execbay.Client.create({**SMALL, "storage": {"whenDeleted": "Retain"}}, name=unmade.name) as made:
        made.files.write("precious", "kept")
    claims = lasting_claims(unmade)
    assert claims

    for storage in ({}, {"whenDeleted": "Delete"}):
        with (
            pytest.raises(execbay.ExecbayError, match="gold"),
            execbay.Client.create({"plan": "gold", "storage": storage}, name=unmade.name),
        ):
            pass
        assert (exists(unmade), lasting_claims(unmade)) == (False, claims)
    assert cli.execbay("create", unmade.name, "--plan", "gold").returncode == 1
    assert (exists(unmade), lasting_claims(unmade)) == (False, claims)
    with execbay.Client.create(SMALL, name=unmade.name) as made:
        assert made.files.read_text("precious") == "kept"
    assert (exists(unmade), lasting_claims(unmade)) == (False, claims)

    with execbay.Client.create({"plan": "solo", "storage": {"whenDeleted": "Delete"}}, name=unmade.name):
        pass
    eventually(lambda: not lasting_claims(unmade) & claims)


def test_a_namesake_is_never_touched(unmade):
    with execbay.Client.create({"plan": "free"}, name=unmade.name):
        unmade.delete()
        uid = unmade.apply(plan="free").get()["metadata"]["uid"]
    assert unmade.get()["metadata"]["uid"] == uid

    with pytest.raises(execbay.WorkspaceExistsError), execbay.Client.create(name=unmade.name):
        pass
    assert "exists" in cli.execbay("create", unmade.name).stderr
    assert (unmade.get()["metadata"]["uid"], unmade.get()["metadata"]["generation"]) == (uid, 1)


def test_a_failed_create_leaves_nothing(unmade):
    result = cli.execbay("create", unmade.name, "--image", BUSYBOX, "--setup", "echo no; false")

    assert (result.returncode, "setup" in result.stderr) == (1, True)
    assert_nothing_is_left(unmade)


@pytest.mark.parametrize(
    ("way", "number"), [("command", signal.SIGINT), ("command", signal.SIGTERM), ("sdk", signal.SIGINT)]
)
def test_an_interrupted_create_leaves_nothing(unmade, way, number):
    script = f"import execbay\nwith execbay.Client.create({STUCK}, name='{unmade.name}'): pass"
    argv = {
        "command": ["execbay", "create", unmade.name, "--image", BUSYBOX, "--setup", STUCK["setup"]],
        "sdk": [sys.executable, "-c", script],
    }
    process = subprocess.Popen(argv[way], stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: unmade.children("pvc"))
        process.send_signal(number)
        assert process.wait(30) in (128 + number, -number)
    finally:
        process.kill()
        process.wait()
    assert_nothing_is_left(unmade)


async def test_a_cancelled_create_ends_at_once_and_leaves_nothing(unmade):
    async def create():
        async with execbay.AsyncClient.create(STUCK, name=unmade.name, timeout=600):
            pass

    async with anyio.create_task_group() as group:
        group.start_soon(create)
        await asyncio.to_thread(eventually, lambda: exists(unmade))
        group.cancel_scope.cancel()

    await asyncio.to_thread(assert_nothing_is_left, unmade)


def test_purge_takes_what_is_the_workspaces_and_leaves_what_only_has_its_label(unmade):
    def add(kind, suffix, labels=None, owners=(), **rest):
        metadata = {"name": unmade.name + suffix, "labels": {LABEL: unmade.name, **(labels or {})}}
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {**metadata, "ownerReferences": owners}}
        cluster.apply(manifest | rest)
        return metadata["name"]

    def left():
        listed = [each["metadata"] for each in unmade.children("pvc,configmaps")]
        return {each["name"] for each in listed} - {f"{unmade.name}.ledger"}

    unmade.apply(plan="free").await_condition("Ready")
    assert eventually(lambda: lasting_claims(unmade))
    unmade.delete()
    add("ConfigMap", ".records", data={"records.json": "{}"})
    notes = add("ConfigMap", "-notes")
    uid = cluster.get("configmap", notes)["metadata"]["uid"]
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": notes, "uid": uid}]
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "",
        "resources": {"requests": {"storage": 1}},
    }
    like_ours = {"execbay.dev/volume": "files", "app.kubernetes.io/managed-by": "execbay"}
    foreign = {
        notes,
        add("ConfigMap", ".hosts", owners=owners),
        add("PersistentVolumeClaim", "-data", spec=spec),
        add("PersistentVolumeClaim", "-copy", {"execbay.dev/volume": "files"}, spec=spec),
        add("PersistentVolumeClaim", "-owned", like_ours, owners, spec=spec),
    }

    result = cli.execbay("delete", unmade.name, "--purge")

    assert result.returncode == 0
    eventually(lambda: left() <= foreign)
    assert left() == foreign
    assert f"{unmade.name}-copy" in result.stderr


def test_a_rotation_keeps_someone_elses_secret(unmade):
    name = keys.secret_name(unmade.name, "agent")
    cluster.kubectl("create", "secret", "generic", name, "--from-literal=mine=kept")
    try:
        unmade.apply(plan="free")

        assert cli.execbay("key", unmade.name, "--rotate").returncode == 1
        assert cluster.secret_entries(name) == {"mine": "kept"}
    finally:
        cluster.kubectl("delete", "secret", name, "--ignore-not-found")


def test_a_create_from_a_pool_is_warm(unmade):
    template = {**SMALL, "storage": {"size": "1Gi"}, "resources": {"limits": {"memory": "256Mi"}}}
    pool = {"kind": "WorkspacePool", "metadata": {"name": unmade.name}, "spec": {"template": template}}
    cluster.apply({"apiVersion": "execbay.dev/v1alpha1", **pool})
    try:
        cluster.kubectl("wait", f"workspacepool/{unmade.name}", "--for=condition=Ready", "--timeout=120s")
        (warm,) = cluster.items("pods", f"execbay.dev/pool={unmade.name}")

        with execbay.Client.create({"pool": unmade.name}) as made:
            assert made.run("hostname").output.strip() == warm["metadata"]["name"]
    finally:
        cluster.kubectl("delete", "workspacepool", unmade.name)


def test_in_a_pod_the_namespace_is_that_pods():
    """The operator's pod has a service account, and the library through which the SDK connects."""
    script = (
        "import asyncio; from execbay_kube.cluster import connect\n"
        "async def main():\n"
        "    async with connect() as cluster: print(cluster.namespace)\n"
        "asyncio.run(main())"
    )
    pod = cluster.component_pods("operator")[0]["metadata"]["name"]

    printed = cluster.kubectl("exec", pod, "--", "python", "-c", script, namespace=cluster.RELEASE_NAMESPACE)

    assert printed.strip() == cluster.RELEASE_NAMESPACE
