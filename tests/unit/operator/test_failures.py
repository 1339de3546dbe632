from datetime import timedelta

from execbay_crds.meta import Status
from execbay_kube import kinds
from execbay_kube.cluster import KubeError
from execbay_operator.core.conditions import conditions, failure_message
from execbay_operator.decisions.diagnosis import from_failure
from execbay_operator.model.actions import Create
from tests.unit.operator.scenes import NOW


def finding(cause, before=None, seconds=0):
    verdicts = [("Ready", False, before.reason, before.message)] if before else []
    status = Status(conditions=conditions(verdicts, Status(), 1, NOW))
    return from_failure(
        Create(kinds.POD, {}), KubeError(500, cause), status, NOW + timedelta(seconds=seconds)
    )


def test_a_failure_needs_a_person_only_once_it_has_lasted():
    first = finding("webhook down")

    assert [finding("webhook down", first, seconds).state for seconds in (5, 31)] == ["Starting", "Failed"]
    assert finding("webhook down", seconds=31).state == "Starting"


def test_a_cause_that_differs_only_in_a_number_rewrites_no_status():
    first = finding("read tcp 10.0.0.1:40001: reset")

    assert finding("read tcp 10.0.0.1:40002: reset", first) == first
    assert "no such service" in finding("no such service", first).message


def test_an_error_of_our_own_is_named_and_not_quoted():
    message = failure_message(ValueError("hunter2"), "a request", Status())

    assert "ValueError" in message
    assert "hunter2" not in message
