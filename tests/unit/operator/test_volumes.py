from datetime import timedelta

import pytest

from execbay_crds.ledger import Ledger
from execbay_operator.decisions.volumes import erase_work
from execbay_operator.manifests.pod import PLAN_ANNOTATION
from execbay_operator.model.ledgers import StoredLedger
from tests.unit.operator.scenes import NOW, SETTINGS, executor, pod, scene, work_claim, workspace


def ran_for(minutes):
    budget = SETTINGS.catalogue.plans["pro"].budget
    content = Ledger().begin("demo-a/0", "pro", budget, NOW - timedelta(minutes=minutes))
    return StoredLedger(metadata={"name": "demo.ledger"}, content=content)


OFF = {"found_executor": executor(0)}


@pytest.mark.parametrize(
    ("made_on", "spec", "changes", "erased"),
    [
        ("solo", {"plan": "solo"}, {}, False),
        ("solo", {"plan": "solo"}, {"pods": []}, False),
        ("solo", {"plan": "solo"}, OFF, True),
        ("solo", {"plan": "solo"}, {"retired": "demo-a"}, True),
        ("solo", {"plan": "solo", "suspend": True}, {}, True),
        ("pro", {"plan": "pro"}, {**OFF, "stored_ledger": ran_for(59)}, False),
        ("pro", {"plan": "pro"}, {"retired": "demo-a"}, False),
        ("pro", {"plan": "pro"}, {"stored_ledger": ran_for(60)}, True),
        ("pro", {"plan": "pro"}, {"stored_ledger": ran_for(6000), "pods": []}, True),
        ("premium", {}, OFF, False),
        ("premium", {"suspend": True}, {}, False),
        ("premium", {"plan": "pro"}, {}, True),
        ("premium", {"plan": "pro"}, {**OFF, "pods": []}, True),
        ("premium", {"plan": "free"}, {}, True),
        ("premium", {"plan": "premuim"}, {}, False),
    ],
)
def test_when_work_is_erased(made_on, spec, changes, erased):
    found = {"pods": [pod(notes={PLAN_ANNOTATION: made_on})], "work_claims": [work_claim(made_on)], **changes}

    assert len(list(erase_work(scene(workspace=workspace(**spec), **found)))) == erased
