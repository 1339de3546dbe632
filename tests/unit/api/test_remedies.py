from datetime import UTC, datetime, timedelta

import pytest

from execbay_api.features.remedies import what_a_stop_does, why_not_running
from execbay_crds.executor import SUSPENDED_ANNOTATION, Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace

NOW = datetime(2026, 1, 1, tzinfo=UTC)
# These are reasons of Ready or SandboxReady only.
NOT_OF_RUNNING = {
    Reason.READY,
    Reason.TURNED_OFF,
    Reason.PROFILE_REFUSED,
    Reason.RESTART_REQUIRED,
    Reason.JAIL_FAILED,
    Reason.REVOCATIONS_UNREADABLE,
    Reason.PASSWORDS_MISSING,
    Reason.PASSWORDS_UNUSABLE,
}


def workspace(spec=None, **status):
    metadata = {"name": "w", "namespace": "n", "uid": "u"}
    return Workspace.model_validate({"metadata": metadata, "spec": spec or {}, "status": status})


def explained(reason, message="as the operator says", **spec):
    condition = {"type": "Running", "status": "False", "reason": reason, "message": message}
    conditions = [{**condition, "lastTransitionTime": NOW, "observedGeneration": 0}]
    return why_not_running(ExecutorState(workspace(spec, conditions=conditions), None, NOW))


def test_every_reason_has_words_of_its_own():
    unknown = explained("FailedMount")

    assert unknown.detail == "as the operator says"
    assert {each for each in Reason if explained(each).cause == unknown.cause} == NOT_OF_RUNNING


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ('failed to resolve reference "docker.io/library/pyton:3": not found', "does not exist"),
        ("pull access denied, repository does not exist or may require authorization", "may not fetch"),
        ("dial tcp: lookup registry.test: no such host", "registry can't be reached"),
        ('couldn\'t parse image name "Python": invalid reference format', "no valid name"),
    ],
)
def test_a_failed_pull_names_the_image_the_cause_and_the_remedy(said, cause):
    why = explained(Reason.IMAGE_PULL_FAILED, said, image="pyton:3")

    assert why.cause.startswith("The image pyton:3")
    assert (cause in why.cause, "Correct image" in why.remedy, why.detail) == (True, True, said)


def test_an_end_or_a_suspension_counts_before_the_operator_has_seen_it():
    assert "run out" in explained(Reason.RUNNING, expiresAt=NOW - timedelta(seconds=1)).cause
    assert "spec.suspend" in explained(Reason.RUNNING, suspend=True).remedy


def test_a_stop_warns_of_what_it_erases_and_of_nothing_else():
    lasting = workspace({"storage": {"keepSystem": True}}, keepsWork=True)

    assert "erase" not in what_a_stop_does(lasting)
    assert "/work, and all that was installed" in what_a_stop_does(workspace())
    assert "all of its files" in what_a_stop_does(workspace({"storage": {"kind": "Ephemeral"}}))


@pytest.mark.parametrize(("said", "end"), [("Costs", ": Costs."), ("Why? ", ": Why?"), ("", "starts it.")])
def test_the_reason_for_a_suspension_ends_its_sentence(said, end):
    metadata = {"name": "w", "namespace": "n", "annotations": {SUSPENDED_ANNOTATION: said}}
    executor = Executor.model_validate({"metadata": metadata, "spec": {}})

    assert why_not_running(ExecutorState(workspace(), executor, NOW)).cause.endswith(end)
