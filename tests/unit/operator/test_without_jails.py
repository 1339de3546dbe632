"""With `sandbox.profile: off` a workspace takes one disk, unless it has two already."""

from dataclasses import replace

import pytest

from execbay_crds.pool import WorkspacePool
from execbay_kube.pods import Cause
from execbay_operator.core.sandbox_values import SandboxValues
from execbay_operator.decisions.decide import decide
from execbay_operator.manifests import pooled
from execbay_operator.model.warm_pods import WarmPod
from tests.unit.operator.scenes import SETTINGS, claim, executor, pod, scene, work_claim

OFF = SETTINGS.model_copy(update={"sandbox": SandboxValues(profile="off")})
BARE_POD = pod().model_copy(update={"work_claim_name": None})


def steps(seen, settings=OFF):
    return [f"{type(action).__name__} {action.kind.name}" for action in decide(seen, settings)]


def mounted(manifest):
    volumes = manifest["spec"]["volumes"]
    return [each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each]


def test_a_new_workspace_gets_one_claim():
    assert steps(scene(pods=[], claims=[], work_claims=[])) == ["Create PersistentVolumeClaim"]

    (start,) = decide(scene(pods=[], work_claims=[]), OFF)

    assert mounted(start.manifest) == ["demo-files"]


def test_a_claim_that_exists_is_kept_and_mounted():
    assert steps(scene()) == []
    assert steps(scene(found_executor=executor(0), pods=[], work_claims=[work_claim()])) == []

    (start,) = decide(scene(pods=[]), OFF)

    assert mounted(start.manifest) == ["demo-files", "demo-work"]


def test_jails_that_are_turned_on_bring_the_claim_at_the_next_start():
    assert steps(scene(pods=[BARE_POD], work_claims=[]), SETTINGS) == []
    assert steps(scene(pods=[], work_claims=[]), SETTINGS) == ["Create PersistentVolumeClaim"]


def test_a_pod_with_one_claim_that_the_scheduler_overlooked_is_replaced():
    waiting = pod(running=False, phase="Pending", creationTimestamp="2025-12-31T23:59:50Z")
    cause = Cause(message="pod has unbound immediate PersistentVolumeClaims.")
    unseen = waiting.model_copy(update={"cause": cause, "work_claim_name": None})

    assert steps(scene(pods=[unseen], work_claims=[])) == ["Delete Pod"]


@pytest.mark.parametrize(("settings", "count"), [(OFF, 1), (SETTINGS, 2)], ids=["off", "on"])
def test_a_pool_makes_the_claims_that_its_pods_mount(settings, count):
    pool = WorkspacePool.model_validate({"metadata": {"name": "python"}})

    made = [each["metadata"]["name"] for each in pooled.build_claims(pool, "slot", settings)]

    assert (mounted(pooled.build_warm_pod(pool, "slot", settings)), len(made)) == (made, count)


def test_a_warm_pod_with_one_claim_is_taken():
    new = scene(pods=[], claims=[], work_claims=[], warm=WarmPod(BARE_POD, claim(), None))

    assert steps(new) == ["Take PersistentVolumeClaim"]
    assert steps(replace(new, claims=[claim()])) == ["Take Pod"]
