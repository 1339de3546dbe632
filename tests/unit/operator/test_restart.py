from datetime import timedelta

import pytest

from execbay_crds.executor import RESTART_ANNOTATION, EndedPod
from execbay_crds.ledger import ENTRY, Ledger
from execbay_kube.pods import Pod
from execbay_operator.decisions.decide import decide
from execbay_operator.model.ledgers import StoredLedger
from tests.unit.operator.scenes import DELETING, NOW, SETTINGS, executor, pod, scene, work_claim
from tests.unit.operator.test_decide import METERED, ON_SOLO, SOLO, ledger

RESTART = ["Record Executor", "Delete Pod"]
WORK = [work_claim("solo", "W")]
RUNNING = ledger(20)
BETWEEN = StoredLedger(metadata=RUNNING.metadata, content=RUNNING.content.pass_to(""))


def asked(uid="demo-a", ended=(), replicas=1):
    found = executor(replicas, annotations={RESTART_ANNOTATION: uid})
    endings = [EndedPod(uid=each, reason="Restarted", message="") for each in ended]
    return found.model_copy(update={"status": found.status.model_copy(update={"ended_pods": endings})})


def failed(reason, message=""):
    status = {"phase": "Failed", "reason": reason, "message": message}
    spec = {"containers": [{"name": "shell"}]}
    return Pod.read({"metadata": pod().metadata.manifest(), "spec": spec, "status": status})


def steps(seen):
    return [f"{type(action).__name__} {action.kind.name}" for action in decide(seen, SETTINGS)]


def written_ledger(**changes):
    last = decide(scene(workspace=SOLO, **changes), SETTINGS)[-1]
    return Ledger.model_validate_json(last.changes["data"][ENTRY])


CASES = {
    "serving": (scene(found_executor=asked()), RESTART),
    "crashing": (scene(found_executor=asked(), pods=[pod(running=False)]), RESTART),
    "never started": (scene(found_executor=asked(), pods=[pod(running=False, phase="Pending")]), RESTART),
    "its successor": (scene(found_executor=asked(), pods=[pod("demo-b")]), []),
    "recorded already": (scene(found_executor=asked(ended=["demo-a"])), ["Delete Pod"]),
    "on its way out": (scene(found_executor=asked(ended=["demo-a"]), pods=[pod(**DELETING)]), []),
    "gone": (scene(found_executor=asked(), pods=[]), ["Create Pod"]),
    "off": (scene(found_executor=asked(replicas=0), pods=[]), []),
    "solo keeps /work and its switch": (
        scene(
            workspace=SOLO,
            found_executor=asked(),
            pods=[pod(notes=METERED)],
            work_claims=WORK,
            stored_ledger=RUNNING,
        ),
        RESTART,
    ),
    "solo needs no approval for the next pod": (
        scene(workspace=SOLO, found_executor=asked(), pods=[], work_claims=WORK, stored_ledger=BETWEEN),
        ["Create Pod"],
    ),
    "a second restart during the first leaves the run open": (
        scene(
            workspace=SOLO,
            found_executor=asked("demo-b"),
            pods=[pod("demo-b", running=False, notes=ON_SOLO)],
            stored_ledger=BETWEEN,
        ),
        RESTART,
    ),
    "the budget's deadline is no eviction": (scene(pods=[failed("DeadlineExceeded")]), ["Delete Pod"]),
}


@pytest.mark.parametrize(("seen", "expected"), CASES.values(), ids=CASES)
def test_decisions(seen, expected):
    assert steps(seen) == expected


def test_the_run_passes_to_the_next_pod_with_the_same_stop():
    leaving = [pod(notes=METERED, **DELETING)]
    assert written_ledger(found_executor=asked(), pods=leaving, stored_ledger=RUNNING) == BETWEEN.content

    after = written_ledger(
        found_executor=asked(),
        pods=[pod("demo-b", notes=ON_SOLO)],
        stored_ledger=BETWEEN,
        ready="demo-b/0",
        now=NOW + timedelta(minutes=7),
    )

    assert (after.run.container, after.run.stop_at) == ("demo-b/0", RUNNING.content.run.stop_at)


def test_a_stop_during_a_restart_closes_the_run():
    after = written_ledger(found_executor=asked(replicas=0), pods=[], stored_ledger=BETWEEN)

    assert (after.run, after.windows["solo"].used_seconds) == (None, 20 * 60)


def test_a_restart_that_outlasts_the_budget_starts_no_pod():
    late = NOW + timedelta(minutes=40)
    seen = scene(workspace=SOLO, found_executor=asked(), pods=[], stored_ledger=BETWEEN, now=late)

    assert steps(seen) == ["Patch Executor", "Patch ConfigMap"]


def test_an_eviction_is_recorded_before_the_pod_goes_and_the_record_is_bounded():
    evicted = failed("Evicted", "Over the limit. " * 500)

    record, _ = decide(scene(found_executor=asked("other", ended="1234"), pods=[evicted]), SETTINGS)

    assert [each["uid"] for each in record.status["endedPods"]] == ["2", "3", "4", "demo-a"]
    ending, (event,) = record.status["endedPods"][-1], record.events
    assert ending["message"].startswith("Kubernetes evicted the pod: Over the limit.")
    assert len(ending["message"]) < 1000
    assert (event["type"], event["reason"], event["message"]) == ("Warning", "Evicted", ending["message"])
