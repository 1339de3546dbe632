from datetime import UTC, datetime

import pytest

from execbay_api.executors import boot_id
from execbay_api.executors.boot_id import BootId
from execbay_api.features.commands import handles
from execbay_kube.pods import Pod

BOOT = BootId("aaaaaaaa", 100_500)


def pod(uid="aaaaaaaa-1", running=False, ended=None, **fields):
    ending = ended and {
        "reason": ended[0],
        "startedAt": datetime.fromtimestamp(ended[1], UTC),
        "finishedAt": datetime.fromtimestamp(ended[2], UTC),
    }
    shell = {"state": {"running": {} if running else None}, "lastState": {"terminated": ending}}
    return Pod.model_validate({"metadata": {"name": "pod", "uid": uid}, "shell": shell, **fields})


@pytest.mark.parametrize(
    ("present", "wanted", "loss"),
    [
        (pod(running=True), True, None),
        (None, False, boot_id.STOPPED),
        (None, True, boot_id.REPLACED),
        (pod("bbbbbbbb-1", running=True), True, boot_id.REPLACED),
        (pod(phase="Failed"), True, boot_id.REPLACED),
        (pod(ended=("OOMKilled", 100, 100)), True, boot_id.OUT_OF_MEMORY),
        (pod(ended=("Error", 100, 200)), True, boot_id.RESTARTED),
        (pod(ended=("OOMKilled", 150, 200)), True, boot_id.RESTARTED),
        (pod(ended=("OOMKilled", 10, 90)), True, None),
    ],
)
def test_why_a_boot_is_over(present, wanted, loss):
    assert BOOT.loss(present, wanted) == loss


def test_a_handle_names_its_boot_to_its_owner_alone():
    handle = handles.build(BOOT, handles.token_for("me", "key"), "me")

    assert handles.boot_of(handle, "me") == BOOT
    assert handles.boot_of(handle, "someone else") is None
    assert handles.boot_of("b" + handle[1:], "me") is None


def test_a_token_is_shared_only_by_one_identitys_retries():
    tokens = [
        handles.token_for(*each) for each in [("a", "k"), ("a", "k"), ("b", "k"), ("a", None), ("a", None)]
    ]

    assert tokens[0] == tokens[1]
    assert len(set(tokens)) == 4
