"""Parts fail under all kinds of traffic, which flows from the first of these tests to the last.

hack/drill deals the same faults by the hundred.
"""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import network
from tests.drills import checks, faults
from tests.drills.stage import staged
from tests.drills.traffic import LOSSES

pytestmark = network.needs_outside


@pytest.fixture(scope="module")
def stage():
    with staged(findings := checks.Findings()) as stage:
        yield stage
    assert findings.violations == []
    assert set(checks.CHECKS) - set(findings.looks) == {checks.GROWTH}


def drill(stage, *steps):
    """Deals each step's faults at once. Returns how files and commands failed, and if the pods stayed."""

    def deal(name):
        faults.FAULTS[name].deal(stage, random.Random(name))

    def pods():
        return [each.pod_uids() for each in (stage.steady, stage.fragile)]

    flows = stage.files_and_commands
    known, earlier, before = len(stage.findings.violations), [len(each.failures) for each in flows], pods()
    for names in steps:
        with ThreadPoolExecutor() as pool:
            list(pool.map(deal, names))
        stage.await_calls()
    faults.await_release()
    stage.hiding_places.search_what_passes()
    assert stage.findings.violations[known:] == []
    failures = {cause for flow, n in zip(flows, earlier, strict=True) for cause in flow.failures[n:]}
    return failures, pods() == before


HARMLESS = {
    "every kind of server": [[f"a killed {each}" for each in faults.SERVERS]],
    "an API pod and the operator's": [["a deleted API pod", "a deleted operator pod"]],
    "the API server": [["the API server stalls for 2 s"], ["a restarted API server"]],
    "the kubelet": [["the kubelet stalls for 2 s"], ["a restarted kubelet"]],
    "an upgrade": [["an upgrade"]],
    "streams": [["a cut exec stream"], *[["all exec streams cut inside a frame"]] * 3],
    "callers": [["a caller hangs up in an upload", "a caller hangs up in a download"]],
}


@pytest.mark.parametrize("what", HARMLESS)
def test_no_call_fails_and_the_pod_stays(stage, what):
    assert drill(stage, *HARMLESS[what]) == (set(), True)


@pytest.mark.parametrize("fault", ["an evicted pod", "a killed supervisor"])
def test_an_evicted_executor_comes_back_with_its_files(stage, fault):
    """So does one whose supervisor is killed, since on a plan with a budget that gives a new pod too."""
    failures, have_pods_stayed = drill(stage, [fault])

    assert failures <= LOSSES
    assert not have_pods_stayed


def test_a_full_disk_refuses_writes_until_there_is_room(stage):
    assert drill(stage, ["a full disk"]) == ({"disk_full"}, True)
