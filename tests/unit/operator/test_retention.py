import pytest

from execbay_crds.meta import Metadata
from execbay_operator.decisions import volumes
from execbay_operator.decisions.decide import decide
from tests.unit.operator.scenes import SETTINGS, claim, executor, metadata, scene, work_claim, workspace


@pytest.mark.parametrize(
    ("policy", "owner", "owners_written", "in_force"),
    [
        ("Retain", None, [], "Retain"),
        ("Retain", "W", [[]], "Delete"),
        ("Retain", "predecessor", [], "Retain"),
        ("Delete", None, [["W"]], "Retain"),
        ("Delete", "W", [], "Delete"),
    ],
)
def test_records_follow_the_policy(policy, owner, owners_written, in_force):
    record = Metadata.model_validate(metadata("demo.records", "R", owner))
    seen = scene(workspace=workspace(storage={"whenDeleted": policy}), records=[record])

    written = [each.changes["metadata"]["ownerReferences"] for each in volumes.follow_when_deleted(seen)]

    assert [[each["uid"] for each in owners] for owners in written] == owners_written
    assert volumes.when_deleted(seen) == in_force


def test_retain_is_not_in_force_while_the_workspace_owns_its_claim():
    assert volumes.when_deleted(scene(claims=[claim("W")])) == "Delete"


@pytest.mark.parametrize("work", [work_claim("premium"), work_claim("removed"), work_claim("solo", "W")])
def test_a_mistyped_plan_leaves_the_fate_of_work_as_it_was(work):
    off = executor(0, annotations={"execbay.dev/stopped-for": "NoExecutor"})
    seen = scene(workspace=workspace(plan="gold"), found_executor=off, pods=[], work_claims=[work])

    assert decide(seen, SETTINGS) == []
