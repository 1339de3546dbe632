"""The node is drained, cut off and powered off, under workspaces that write without pause."""

import functools
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from devenv.lab.node import NAME
from tests.cluster import kubectl as cluster
from tests.cluster.agent import failed, ok, refused
from tests.cluster.workspaces import assert_reported, epoch
from tests.lab.node import machine
from tests.waiting import PATIENCE, eventually

EITHER = "lab.execbay.dev/either"
HEARTBEAT = "while true; do echo $HOSTNAME >>beats; read -t 0.5; done"


class Busy:
    """A workspace that starts on the second node and may go on to the first."""

    def __init__(self, workspace):
        self.workspace, self.agent = workspace.running(), workspace.agent()
        self.agent.timeout = 90 * PATIENCE
        self.first_pod = workspace.pod()["metadata"]["name"]
        self._beats = machine.files_of(workspace) / "beats"
        ok(self.agent.put("files/kept", content=b"acknowledged"))
        self.session = self.agent.start(HEARTBEAT, timeout=3600)
        eventually(self.beats)

    def beats(self):
        return self._beats.read_text().split() if self._beats.exists() else []

    def await_beats(self):
        before = len(self.beats())
        eventually(lambda: len(self.beats()) > before + 2)

    def pods(self):
        return [pod["metadata"]["name"] for pod in self.workspace.children("pods")]

    def assert_lost_with_its_node(self):
        message = assert_reported(self.workspace, "NodeLost", NAME, self.first_pod)
        for reply in (self.agent.exec("true"), self.agent.get("files/kept"), self.agent.get("v1/sessions")):
            assert refused(reply, 503, "executor_unreachable") == message
        assert self.pods() == [self.first_pod]

    def assert_replaced(self, on):
        """The two pods' beats never alternate."""
        eventually(lambda: self.first_pod not in self.pods(), 120, every=1)
        successor = self.workspace.running().pod()
        self.agent.start(HEARTBEAT)
        self.await_beats()

        assert successor["spec"]["nodeName"] == on
        assert [name for name, _ in itertools.groupby(self.beats())] == [self.first_pod, *self.pods()]
        assert self.agent.get("files/kept").content == b"acknowledged"
        page = self.agent.read(self.session)
        assert (page["state"], page["error"]) == ("lost", "evicted")

    def assert_charged_at_most_until(self, moment, run):
        ledger = eventually(lambda: not (each := self.workspace.ledger()).get("run") and each)
        served = moment - epoch(run["startedAt"])
        assert served - 60 < ledger["windows"]["pro"]["usedSeconds"] <= served
        print(f"Served {served:.0f} s, charged {ledger['windows']['pro']['usedSeconds']:.0f} s")


@pytest.fixture
def busy(new_workspace):
    def start(*plans):
        cluster.kubectl("label", "node", NAME, f"{EITHER}=true", "--overwrite")
        started = [new_workspace(plan=plan, nodeSelector={EITHER: "true"}) for plan in plans]
        for workspace in started:
            eventually(functools.partial(workspace.get, "executor"))
            workspace.scale(1)
        return list(map(Busy, started))

    yield start
    cluster.kubectl("label", "node", "node", f"{EITHER}-")
    machine.bring_back()


def open_the_first_node():
    cluster.kubectl("label", "node", "node", f"{EITHER}=true")


def test_a_drain_moves_the_workspace(busy):
    (moved,) = busy("premium")
    open_the_first_node()

    cluster.kubectl("drain", NAME, "--delete-emptydir-data")

    assert moved.agent.sh("cat kept") == "acknowledged"
    moved.assert_replaced(on="node")


def test_a_node_that_is_cut_off_keeps_its_volumes_until_it_is_back(busy):
    unlimited, metered = busy("premium", "pro")
    run = metered.workspace.ledger()["run"]
    job = unlimited.agent.jail("sleep 280", wait=0)

    machine.cut_off()
    cut_at = time.time()
    open_the_first_node()

    refused(unlimited.agent.exec("true"), 503, "executor_unreachable")
    print(f"The first call was answered after {time.time() - cut_at:.0f} s")
    failed(unlimited.agent.job(job, wait=60), "outcome_unknown")
    for each in (unlimited, metered):
        each.assert_lost_with_its_node()
        each.await_beats()
    refused(unlimited.agent.get(f"v1/sessions/{unlimited.session['id']}"), 503, "executor_unreachable")
    metered.assert_charged_at_most_until(cut_at, run)
    cluster.kubectl("label", "node", NAME, f"{EITHER}-")

    machine.bring_back()

    assert unlimited.workspace.running().pod()["metadata"]["name"] == unlimited.first_pod
    assert unlimited.agent.read(unlimited.session)["state"] == "running"
    metered.assert_replaced(on="node")


def test_a_node_that_is_off_is_released_by_a_taint(busy):
    unlimited, metered = busy("premium", "pro")
    run = metered.workspace.ledger()["run"]
    open_the_first_node()
    begun = machine.files_of(unlimited.workspace) / "begun"

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(unlimited.agent.exec, "touch begun; sleep 300")
        eventually(begun.exists)
        machine.power_off()
        off_at = time.time()
        # What the 503 of the first minute advises. It must not keep the clock running.
        refused(metered.agent.post("v1/restart"), 503, "executor_unreachable")
        refused(waiting.result(), 503, "executor_unreachable")

    for each in (unlimited, metered):
        each.assert_lost_with_its_node()
    metered.assert_charged_at_most_until(off_at, run)

    cluster.kubectl("taint", "node", NAME, "node.kubernetes.io/out-of-service=:NoExecute")

    unlimited.assert_replaced(on="node")
    assert metered.workspace.running().agent().sh("cat kept") == "acknowledged"


def test_after_a_reboot_the_pod_serves_again(busy):
    (rebooted,) = busy("premium")
    machine.power_off()
    rebooted.assert_lost_with_its_node()

    machine.bring_back()

    rebooted.workspace.await_condition("SandboxReady")
    assert rebooted.workspace.running().agent().sh("cat kept") == "acknowledged"
    assert rebooted.agent.jail("true")["exit_code"] == 0
    page = rebooted.agent.read(rebooted.session)
    assert (page["state"], page["error"], rebooted.pods()) == (
        "lost",
        "container_restarted",
        [rebooted.first_pod],
    )
