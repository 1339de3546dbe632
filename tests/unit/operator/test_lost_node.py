from datetime import timedelta

import pytest

from execbay_crds.ledger import ENTRY, Ledger
from execbay_crds.meta import rfc3339
from execbay_kube.pods import Pod
from execbay_operator.decisions.decide import decide
from execbay_operator.decisions.diagnosis import Outcome
from execbay_operator.decisions.status import settle
from tests.unit.operator.scenes import DELETING, NOW, SETTINGS, executor, pod, scene, workspace
from tests.unit.operator.test_decide import METERED, SOLO, ledger
from tests.unit.operator.test_restart import BETWEEN, asked, steps

MINUTE = timedelta(minutes=1)


def on_node(**more):
    return pod(**more).model_copy(update={"node_name": "worker"})


def lost(minutes_ago=0, **more):
    return on_node(**more).model_copy(update={"node_lost_at": NOW - minutes_ago * MINUTE})


def minutes_charged(**changes):
    last = decide(scene(workspace=SOLO, **changes), SETTINGS)[-1]
    written = Ledger.model_validate_json(last.changes["data"][ENTRY])
    assert written.run is None
    return written.windows["solo"].used_seconds / 60


@pytest.mark.parametrize(
    ("ready", "containers_ready", "is_lost"),
    [
        ({"status": "False"}, "True", True),
        ({"status": "True"}, "True", False),
        ({"status": "False", "reason": "ContainersNotReady"}, "False", False),
        ({"status": "False", "reason": "ReadinessGatesNotReady"}, "True", False),
    ],
)
def test_only_the_node_controllers_mark_counts(ready, containers_ready, is_lost):
    status = {
        "phase": "Running",
        "containerStatuses": [{"name": "shell", "state": {"running": {}}}],
        "conditions": [
            {"type": "Ready", "lastTransitionTime": rfc3339(NOW), **ready},
            {"type": "ContainersReady", "status": containers_ready},
        ],
    }

    read = Pod.read(
        {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "shell"}]}, "status": status}
    )

    assert (read.node_lost_at, read.serving) == ((NOW, False) if is_lost else (None, True))


STATES = {
    "running": (scene(pods=[lost()]), "Starting", "NodeLost"),
    "evicted": (scene(pods=[lost(**DELETING)]), "Starting", "NodeLost"),
    "stopped": (scene(pods=[lost(**DELETING)], found_executor=executor(0)), "Stopping", "NodeLost"),
    "serving files": (
        scene(pods=[lost(files_only=True)], found_executor=executor(0)),
        "Stopping",
        "NodeLost",
    ),
    "never ready": (
        scene(pods=[on_node(running=False, **DELETING)], now=NOW + 2 * MINUTE),
        "Starting",
        "NodeLost",
    ),
    "ending as usual": (scene(pods=[on_node(**DELETING)]), "Starting", "WaitingForOldPod"),
    "held by a finalizer": (
        scene(pods=[on_node(phase="Succeeded", **DELETING)], now=NOW + 2 * MINUTE),
        "Starting",
        "WaitingForOldPod",
    ),
}


@pytest.mark.parametrize(("seen", "state", "reason"), STATES.values(), ids=STATES)
def test_the_status_names_the_node_and_no_second_pod_is_made(seen, state, reason):
    status, _ = settle(seen, Outcome(), SETTINGS)

    ready = status.condition("Ready")
    assert (status.state, ready.status, ready.reason) == (state, "False", reason)
    assert ("The node worker" in ready.message) == (reason == "NodeLost")
    assert "Create Pod" not in steps(seen)


def test_an_outdated_pod_is_kept_for_the_nodes_return():
    assert steps(scene(workspace=workspace(image="newer"), pods=[lost()])) == []


def test_a_pod_that_is_given_up_is_recorded_with_its_node():
    (record,) = decide(scene(pods=[lost(**DELETING)]), SETTINGS)

    assert "its node worker had stopped answering" in record.status["endedPods"][0]["message"]


@pytest.mark.parametrize(
    ("began", "noticed", "charged"), [(20, 0, 19), (20, 10, 9), (0.5, 0, 0), (90, 80, 9)], ids=str
)
def test_the_charge_ends_a_minute_before_kubernetes_noticed(began, noticed, charged):
    assert minutes_charged(pods=[lost(noticed, notes=METERED)], stored_ledger=ledger(began)) == charged


def test_a_stop_that_falls_in_the_dead_time_leaves_the_switch_on():
    seen = scene(workspace=SOLO, pods=[lost(80, notes=METERED)], stored_ledger=ledger(90))

    assert (seen.stop_reason, seen.wanted) == (None, True)


def test_a_restart_on_a_lost_node_does_not_keep_the_clock_running():
    leaving = [lost(5, notes=METERED, **DELETING)]

    assert minutes_charged(found_executor=asked(), pods=leaving, stored_ledger=BETWEEN) == 14
