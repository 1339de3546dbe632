from datetime import timedelta

import pytest

from execbay_kube.pods import Cause, Container
from execbay_operator.decisions import status
from execbay_operator.decisions.diagnosis import Outcome
from execbay_operator.model.reports import Isolation, Report
from tests.unit.operator.scenes import NOW, SETTINGS, claim, pod, scene

TIMED_OUT = "failed to provision volume: rpc error: code = DeadlineExceeded desc = context deadline exceeded"
NO_CLASS = 'storageclass.storage.k8s.io "typo" not found'


def made(minutes_ago):
    return {"creationTimestamp": NOW - timedelta(minutes=minutes_ago)}


@pytest.mark.parametrize(
    ("warning", "claim_minutes", "pod_minutes", "expected"),
    [
        (TIMED_OUT, 0, 0, ("Starting", "VolumePending")),
        (TIMED_OUT, 2, 2, ("Starting", "VolumePending")),
        (TIMED_OUT, 600, 1, ("Starting", "VolumePending")),
        (TIMED_OUT, 4, 4, ("Failed", "VolumeUnbound")),
        (NO_CLASS, 0, 0, ("Failed", "VolumeUnbound")),
    ],
)
def test_a_provisioner_gets_time_to_try_again(warning, claim_minutes, pod_minutes, expected):
    seen = scene(
        claims=[claim(phase="Pending", **made(claim_minutes))],
        pods=[pod(running=False, phase="Pending", **made(pod_minutes))],
    )

    settled, _ = status.settle(
        seen, Outcome(warning=Cause(reason="ProvisioningFailed", message=warning)), SETTINGS
    )

    assert (settled.state, settled.condition("Running").reason) == expected
    assert settled.holds("Stalled") == (settled.state == "Failed")
    assert warning in settled.condition("Running").message


@pytest.mark.parametrize(
    ("isolation", "state", "remedy"),
    [
        (Isolation.NOT_ENFORCED, "Starting", "closedRanges"),
        (Isolation.SECOND_INTERFACE, "Failed", "ENABLE_V4_EGRESS"),
    ],
)
def test_a_late_policy_is_waited_for_but_a_second_interface_is_not(isolation, state, remedy):
    settled, _ = status.settle(scene(), Outcome(report=Report(isolation=isolation, withheld=True)), SETTINGS)

    isolated = settled.condition("NetworkIsolated")
    assert (settled.state, isolated.status, isolated.reason) == (state, "False", isolation)
    assert remedy in isolated.message


@pytest.mark.parametrize(
    ("message", "state"),
    [
        ("pull QPS exceeded", "Starting"),
        ("unexpected status from HEAD request: 503 Service Unavailable", "Starting"),
        ('failed to resolve reference "example.net/typo:1": not found', "Failed"),
        ("unexpected status from HEAD request: 401 Unauthorized", "Failed"),
    ],
)
def test_a_busy_registry_gets_time_too(message, state):
    shell = Container.model_validate({"state": {"waiting": {"reason": "ErrImagePull", "message": message}}})
    pulling = pod(running=False, phase="Pending").model_copy(update={"shell": shell})

    settled, _ = status.settle(scene(claims=[claim()], pods=[pulling]), Outcome(), SETTINGS)

    assert settled.state == state
    assert message in settled.condition("Running").message
