"""`storage.keepSystem` and POST /v1/reset."""

import json
import os
import secrets
import time

import pytest

from devenv import clusters
from devenv.steps import run
from execbay_executor.protocol.archive import Listing
from execbay_executor.protocol.calls.snapshots import RestoreSnapshot
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.snapshots import send_snapshot
from execbay_kube.pods import Pod
from execbay_kube.stream import Stream
from tests.archives import Pieces, entry
from tests.cluster import cli
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.in_process import connected
from tests.cluster.pools import pool_of_two
from tests.cluster.workspaces import BUSYBOX, assert_reported, epoch
from tests.waiting import eventually

DEBIAN = "localhost/debian:dev"
KEPT = {"keepSystem": True}
SAVED = "/var/lib/execbay/system"


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": "agent"}, {"name": "reader", "permissions": ["files"]}]
    return module_workspace(image=DEBIAN, storage=KEPT, keys=keys).running()


def saved(agent, command):
    """Runs it, and waits for the save in the background."""
    before = agent.sh(f"{{ {command}; }} >/dev/null && cat {SAVED}/record.json 2>/dev/null | md5sum")
    eventually(lambda: agent.sh(f"cat {SAVED}/record.json 2>/dev/null | md5sum") != before, every=0.3)


def await_next_boot(agent, boot):
    eventually(lambda: ok(agent.exec("true"))["boot_id"] != boot, 150, every=0.5)


def test_a_stop_saves_at_once_and_the_status_tells_of_it(workspace, agent):
    began = int(time.time())
    agent.sh("head -c 2000000 /dev/urandom >/late; rm -f /usr/bin/tac")
    digest = agent.sh("md5sum /late")

    workspace.stop()

    system = workspace.status()["system"]
    assert (system["image"].partition("@")[0], "newerImage" in system) == (DEBIAN, False)
    assert (epoch(system["savedAt"]) >= began, system["bytes"] >= 2_000_000) == (True, True)
    assert workspace.conditions()["SystemSaved"]["status"] == "True"
    assert agent.sh("md5sum /late; test ! -e /usr/bin/tac") == digest


def test_the_images_own_files_are_neither_stored_nor_walked(agent):
    saved(agent, "date +%N >>/usr/share/base-files/motd")

    part = json.loads(agent.sh(f"cat {SAVED}/record.json"))["listing"]["system"]
    assert part["entries"] < int(agent.sh("find / -xdev | wc -l")) / 4


def test_an_eviction_keeps_the_last_change(workspace, agent):
    boot = agent.run("echo evicted >/etc/note")["boot_id"]
    name = workspace.pod()["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{workspace.namespace}/pods/{name}/eviction"

    cluster.kubectl("create", "--raw", path, "--filename=-", stdin=json.dumps(eviction))

    await_next_boot(agent, boot)
    assert agent.sh("cat /etc/note") == "evicted"


def test_a_kill_in_the_middle_of_a_save_leaves_the_one_before_it(agent):
    saved(agent, "echo before >/etc/note")
    # Process 1 takes no signal from inside its container, but the kernel kills it at a limit.
    script = f"""
        set -- {SAVED}/pieces/*; had=$#
        echo after >/etc/note; head -c 300000000 /dev/urandom >/big &
        while set -- {SAVED}/pieces/*; (($# < had + 10)); do sleep 0.01; done; prlimit --pid 1 --cpu=0:0
    """
    await_next_boot(agent, agent.start(script)["boot_id"])

    assert agent.sh("cat /etc/note; test ! -e /big") == "before"
    named = json.loads(agent.sh(f"cat {SAVED}/record.json"))["listing"]["system"]["pieces"]
    assert set(agent.sh(f"ls {SAVED}/pieces").split()) == {digest for digest, _ in named}


def test_a_reset_mends_a_system_that_runs_no_command(workspace, agent):
    refused(workspace.agent("reader").post("v1/reset"), 403, "forbidden")
    agent.sh("echo mine >/workspace/file; echo mine >/root/file; touch /added; rm -r /usr/bin /etc/passwd")
    broken = ok(agent.post("v1/restart"))["boot_id"]
    assert agent.exec(argv=["/usr/bin/true"]).json().get("exit_code") != 0
    assert "POST /v1/reset" in refused(agent.exec("true"), 422, "invalid_request")

    reset = ok(agent.post("v1/reset"))

    result = agent.run("cat /workspace/file /root/file; test ! -e /added")
    assert (result["output"], result["exit_code"]) == ("mine\nmine\n", 0)
    assert broken != reset["boot_id"] == result["boot_id"]
    agent.sh("touch /after-the-reset")
    ok(agent.post("v1/restart"))
    agent.sh("test -e /after-the-reset")


def test_a_damaged_save_is_reported_and_leaves_the_files_in_reach(workspace, agent):
    saved(agent, "date +%N >/etc/note; echo mine >/workspace/file")
    agent.sh(f'for piece in {SAVED}/pieces/*; do printf X | dd of="$piece" conv=notrunc; done')

    assert "POST /v1/reset" in refused(agent.post("v1/restart"), 409, "executor_not_ready")

    assert_reported(workspace, "SystemNotApplied", "does not match its digest")
    assert agent.get("files/file").text == "mine\n"
    ok(agent.post("v1/reset"))
    agent.sh("test ! -e /etc/note")


@pytest.mark.parametrize("part", Listing._fields)
async def test_an_archive_that_leaves_its_folder_restores_nothing(workspace, agent, part):
    agent.sh("echo mine >/workspace/file")
    pieces, way_out = Pieces(), [entry("way", "symlink", target="/etc"), entry("way/planted", "file", size=0)]
    good, bad = pieces.by_hand([entry("")]), pieces.by_hand([entry(""), *way_out])
    listing = Listing(good, good, good)._replace(**{part: bad})

    async def stored():
        for data in pieces.of(*listing):
            yield data

    async with connected() as kubernetes:
        stream = await Stream.connect(kubernetes, Pod.read(workspace.pod()))
        call = RestoreSnapshot(id=part, image=DEBIAN, max_system_bytes=1000)
        with await stream.open(call) as channel, pytest.raises(RefusalError) as refusal:
            await send_snapshot(channel, listing, stored())
        await stream.close()

    assert refusal.value.code == Refusal.INVALID_ARCHIVE
    assert agent.sh("cat file; test ! -e /etc/planted -a ! -e .execbay-restore") == "mine"


def test_it_stays_on_its_image_until_a_reset_also_as_a_new_workspace(new_workspace):
    workspace = new_workspace(image=BUSYBOX, storage=KEPT, setup="echo setup >>/etc/log")
    workspace.running().agent().sh("echo command >>/etc/log")

    workspace.patch(image=DEBIAN)
    assert eventually(lambda: workspace.status().get("system", {}).get("newerImage")) == DEBIAN
    assert "RestartPending" not in workspace.conditions()
    workspace.delete()
    agent = workspace.apply(image=DEBIAN, storage=KEPT, setup="echo setup >>/etc/log").running().agent()
    assert agent.sh("cat /etc/log; test -e /bin/busybox").split() == ["setup", "command", "setup"]

    workspace.stop()
    ok(agent.post("v1/reset"))

    assert agent.sh("cat /etc/log; test -e /etc/debian_version") == "setup"
    assert eventually(lambda: workspace.status().get("system")).get("newerImage") is None


def test_it_stays_on_its_image_when_the_tag_moves(new_workspace, request):
    if isinstance(node := clusters.choose(), clusters.KindCluster):
        pytest.skip("kind gives a loaded image a digest under another name")
    images = [*node.ctr_command(), "--namespace", "k8s.io", "images"]
    # The two names that a pull leaves on a node.
    tag = f"localhost/moving-{secrets.token_hex(3)}"
    digest = run(*images, "list", f"name=={BUSYBOX}").splitlines()[1].split()[2]
    run(*images, "tag", BUSYBOX, *(names := [f"{tag}:1", f"{tag}@{digest}"]))
    request.addfinalizer(lambda: run(*images, "remove", *names))
    workspace = new_workspace(image=f"{tag}:1", storage=KEPT).running()
    assert workspace.status()["system"]["image"] == f"{tag}:1@{digest}"
    (agent := workspace.agent()).sh("touch /kept")

    run(*images, "tag", "--force", DEBIAN, f"{tag}:1")
    ok(agent.post("v1/restart"))
    agent.sh("test -e /kept -a -e /bin/busybox")

    ok(agent.post("v1/reset"))
    agent.sh("test ! -e /kept -a -e /etc/debian_version")


def test_a_warm_pod_keeps_its_system_once_that_is_turned_on(new_workspace):
    with pool_of_two() as pool:
        warm = pool.full()
        workspace = new_workspace(image=BUSYBOX, pool=pool.name, storage=KEPT).running()
    agent = workspace.agent()
    assert agent.sh("hostname | tee /etc/note") in warm

    ok(agent.post("v1/restart"))
    assert agent.sh("cat /etc/note") in warm

    workspace.patch(storage={"keepSystem": False})
    ok(agent.post("v1/reset"))
    agent.sh("test ! -e /etc/note && touch /etc/later")
    assert "system" not in workspace.status()
    ok(agent.post("v1/restart"))
    agent.sh("test ! -e /etc/later")

    agent.sh("touch /etc/before-it-was-on")
    workspace.patch(storage=KEPT)
    workspace.await_condition("SystemSaved")
    ok(agent.post("v1/restart"))
    agent.sh("test -e /etc/before-it-was-on")


def test_a_full_volume_fails_the_save_says_so_and_keeps_the_one_before(new_workspace):
    if cluster.attempt("get", "storageclass", "bounded").returncode:
        pytest.skip("kind has no StorageClass whose volumes can fill up")
    workspace = new_workspace(image=BUSYBOX, storage={**KEPT, "size": "16Mi", "storageClassName": "bounded"})
    agent = workspace.running().agent()
    saved(agent, "echo before >/etc/note")

    assert agent.run("true")["notice"] is None

    agent.sh("head -c 20000000 /dev/urandom >/big; echo after >/etc/note")

    assert "no room" in eventually(lambda: agent.run("true")["notice"], 90, every=1)
    system = ok(agent.get(f"{agent.project}/executor/sandbox"))["system"]
    assert ("no room" in system["failure"], system["bytes"] > 0, system["newer_image"]) == (True, True, None)
    variables = dict(zip(("EXECBAY_URL", "EXECBAY_KEY"), workspace.credentials(), strict=True))
    assert "no room" in cli.execbay("status", env=os.environ | variables).stdout
    stopped = cli.execbay("stop", workspace.name, "-n", workspace.namespace)
    assert (stopped.returncode, "The stop loses" in stopped.stderr) == (0, True)
    workspace.stop()

    assert "no room" in workspace.await_condition("SystemSaved", "False", "SaveFailed")["message"]
    assert "SaveFailed" in [each["reason"] for each in workspace.events()]
    assert agent.sh("cat /etc/note; test ! -e /big && head -c 12000000 /dev/zero >fits") == "before"
    agent.sh("cat /dev/zero >full 2>/dev/null; true")
    ok(agent.post("v1/reset"))
    agent.sh("test ! -e /etc/note && rm full")
    workspace.await_condition("SystemSaved")


def test_what_got_a_pod_evicted_for_its_size_does_not_come_back(new_workspace):
    limits = {"limits": {"ephemeral-storage": "128Mi"}}
    workspace = new_workspace(image=BUSYBOX, storage=KEPT, resources=limits).running()
    saved(agent := workspace.agent(), "echo before >/etc/note")

    await_next_boot(agent, agent.run("fallocate -l 200M /big")["boot_id"])

    assert workspace.status("executor")["endedPods"][0]["reason"] == "Evicted"
    assert agent.sh("cat /etc/note; test ! -e /big") == "before"
