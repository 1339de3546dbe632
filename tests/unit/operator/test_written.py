"""A handover goes on from the replies to its writes."""

from execbay_operator.decisions.decide import decide
from execbay_operator.model.actions import Mint
from execbay_operator.model.written import with_added
from tests.unit.operator.scenes import SETTINGS, scene


def reply_to(action):
    manifest = {"metadata": action.metadata} if isinstance(action, Mint) else action.manifest
    metadata = {"name": manifest["metadata"].get("generateName"), "uid": "new", **manifest["metadata"]}
    return {**manifest, "kind": action.kind.name, "metadata": metadata}


def test_what_was_added_is_not_asked_for_again():
    nothing = {"pods": [], "claims": [], "work_claims": [], "stored": {}}
    seen, rounds = scene(found_executor=None, policy=None, **nothing), []

    for _ in range(3):
        actions = decide(seen, SETTINGS)
        rounds.append(sorted(each.kind.name for each in actions))
        seen = with_added(seen, map(reply_to, actions))

    assert rounds == [["Executor", "NetworkPolicy", *["PersistentVolumeClaim"] * 2, "Secret"], ["Pod"], []]


def test_any_other_kind_is_read_again():
    assert with_added(scene(), [{"kind": "ConfigMap", "metadata": {"name": "demo.ledger"}}]) is None
