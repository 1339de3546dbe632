from datetime import timedelta

import pytest

from execbay_crds.executor import FILES_ANNOTATION
from execbay_crds.ledger import Ledger
from execbay_kube.pods import Cause
from execbay_operator.decisions.decide import decide
from execbay_operator.manifests.claim import REQUEST_ANNOTATION
from execbay_operator.manifests.common import STOPPED_ANNOTATION
from execbay_operator.manifests.pod import PLAN_ANNOTATION, STOP_AT_ANNOTATION
from execbay_operator.model.ledgers import StoredLedger
from tests.unit.operator.scenes import (
    DELETING,
    NOW,
    SETTINGS,
    claim,
    executor,
    key_secret,
    pod,
    scene,
    workspace,
)

OTHER_REQUEST = {REQUEST_ANNOTATION: "1Gi of typo"}

UNSEEN = pod(running=False, phase="Pending", creationTimestamp="2025-12-31T23:59:50Z").model_copy(
    update={
        "cause": Cause(message="0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")
    }
)

CASES = {
    "a pod that the scheduler overlooked": (scene(pods=[UNSEEN]), ["Delete Pod"]),
    "a pod whose claim is slow": (scene(pods=[UNSEEN], claims=[claim(phase="Pending")]), []),
    "at rest": (scene(), []),
    "new": (
        scene(found_executor=None, pods=[], claims=[], key_secrets=[]),
        ["Create Executor", "Mint Secret", "Create PersistentVolumeClaim"],
    ),
    "no signing key": (scene(stored={}), ["Mint Secret"]),
    "no pod": (scene(pods=[]), ["Create Pod"]),
    "off": (scene(found_executor=executor(0)), ["Delete Pod"]),
    "suspended": (scene(workspace=workspace(suspend=True), pods=[]), []),
    "evicted": (scene(pods=[pod(running=False, phase="Failed")]), ["Delete Pod"]),
    "a pod still shutting down": (scene(pods=[pod(**DELETING)]), []),
    "two pods": (scene(pods=[pod(), pod("demo-b")]), ["Delete Pod"]),
    "a predecessor's pod": (scene(pods=[pod(owner="old")]), []),
    "a predecessor's executor": (scene(found_executor=executor(owner="old"), pods=[]), []),
    "a predecessor's key": (scene(key_secrets=[key_secret(owner="old")]), []),
    "a predecessor's doomed claim": (scene(claims=[claim("old")], pods=[]), ["Create PersistentVolumeClaim"]),
    "orphans": (
        scene(pods=[pod(owner=None)], key_secrets=[key_secret(owner=None)]),
        ["Patch Secret", "Patch Pod"],
    ),
    "a new image while running": (scene(workspace=workspace(image="new")), []),
    "a new image before running": (
        scene(workspace=workspace(image="new"), pods=[pod(running=False)]),
        ["Delete Pod"],
    ),
    "new env before running": (
        scene(workspace=workspace(env=[{"name": "A"}]), pods=[pod(running=False)]),
        [],
    ),
    "a deleted claim in use": (scene(claims=[claim(**DELETING)]), []),
    "a claim to grow": (scene(claims=[claim(size="1Gi")]), ["Patch PersistentVolumeClaim"]),
    "a larger claim": (scene(claims=[claim(size="1Ti")]), []),
    "a mistaken empty claim": (
        scene(claims=[claim(phase="Pending", annotations=OTHER_REQUEST)]),
        ["Delete PersistentVolumeClaim"],
    ),
    "a mistaken claim with files": (scene(claims=[claim(annotations=OTHER_REQUEST)]), []),
    "a removed key": (scene(key_secrets=[key_secret(), key_secret("old")]), ["Delete Secret"]),
    "a key restored into another namespace": (
        scene(key_secrets=[key_secret(opens=("old", "demo"))]),
        ["Delete Secret"],
    ),
    "a new public URL": (scene(key_secrets=[key_secret(url="http://old")]), ["Patch Secret"]),
}


SOLO = workspace(plan="solo")
ON_SOLO = {PLAN_ANNOTATION: "solo"}
METERED = {**ON_SOLO, STOP_AT_ANNOTATION: "set"}
WANTS_FILES = {FILES_ANNOTATION: "true"}
BUDGET = SETTINGS.catalogue.plans["solo"].budget
TOO_LARGE = workspace(plan="small", resources={"limits": {"cpu": 2}}, storage={"size": "15Gi"})


def ledger(began_minutes_ago, ended=False):
    content = Ledger().begin("demo-a/0", "solo", BUDGET, NOW - timedelta(minutes=began_minutes_ago))
    return StoredLedger(metadata={"name": "demo.ledger"}, content=content.end(NOW) if ended else content)


PLAN_CASES = {
    "nothing is charged during setup": (scene(workspace=SOLO, pods=[pod(notes=ON_SOLO)]), []),
    "a run is recorded first": (
        scene(workspace=SOLO, pods=[pod(notes=ON_SOLO)], ready="demo-a/0"),
        ["Create ConfigMap"],
    ),
    "then the pod gets its deadline": (
        scene(workspace=SOLO, pods=[pod(notes=ON_SOLO)], stored_ledger=ledger(0)),
        ["Patch Pod"],
    ),
    "within the budget": (scene(workspace=SOLO, pods=[pod(notes=METERED)], stored_ledger=ledger(59)), []),
    "at zero the run stays open until the pod goes": (
        scene(workspace=SOLO, pods=[pod(notes=METERED)], stored_ledger=ledger(60)),
        ["Patch Executor", "Delete Pod"],
    ),
    "an end that nobody saw, in a window long closed": (
        scene(workspace=SOLO, pods=[], stored_ledger=ledger(9999)),
        ["Patch Executor", "Patch ConfigMap"],
    ),
    "switched on with nothing left": (
        scene(workspace=SOLO, pods=[], stored_ledger=ledger(61, ended=True)),
        ["Patch Executor"],
    ),
    "a container that ended": (
        scene(workspace=SOLO, pods=[pod(running=False, notes=METERED)], stored_ledger=ledger(5)),
        ["Delete Pod", "Patch ConfigMap"],
    ),
    "an unreadable ledger": (
        scene(workspace=SOLO, pods=[], stored_ledger=StoredLedger(metadata={"name": "demo.ledger"})),
        ["Patch Executor"],
    ),
    "another plan": (scene(pods=[pod(notes=ON_SOLO)]), ["Patch Executor", "Delete Pod"]),
    "idle": (scene(retired="demo-a"), ["Patch Executor", "Delete Pod"]),
    "over the plan": (scene(workspace=TOO_LARGE, pods=[], claims=[]), []),
    "over the plan while running": (scene(workspace=TOO_LARGE), []),
    "files while off": (scene(found_executor=executor(0, annotations=WANTS_FILES), pods=[]), ["Create Pod"]),
    "a start takes the volume from the files": (
        scene(found_executor=executor(1, annotations=WANTS_FILES), pods=[pod(files_only=True)]),
        ["Patch Executor", "Delete Pod"],
    ),
    "files wait for the executor's pod to go": (
        scene(found_executor=executor(0, annotations=WANTS_FILES), pods=[pod(**DELETING)]),
        [],
    ),
}


@pytest.mark.parametrize(("seen", "expected"), (CASES | PLAN_CASES).values(), ids=CASES | PLAN_CASES)
def test_decisions(seen, expected):
    assert [f"{type(action).__name__} {action.kind.name}" for action in decide(seen, SETTINGS)] == expected


def test_a_workspace_that_gains_an_executor_starts_only_if_a_new_one_would():
    was_free = executor(0, annotations={STOPPED_ANNOTATION: "NoExecutor"})

    (start,) = decide(scene(found_executor=was_free, pods=[]), SETTINGS)

    assert start.changes["spec"] == {"replicas": 1}
    assert decide(scene(workspace=SOLO, found_executor=was_free, pods=[]), SETTINGS) == []
