import pytest

from execbay_api.features.workspaces.reservations import lack_of_room_for_many
from execbay_crds.account import Account
from execbay_crds.holding import Share

ONE = Share(2**30, True)


def lack(count, **limits):
    metadata = {"namespace": "workspaces", "name": "team"}
    account = Account.model_validate({"metadata": metadata, "spec": {"limits": limits}})
    return lack_of_room_for_many(account, [ONE], ONE, count)


@pytest.mark.parametrize(
    ("limits", "told"),
    [
        ({"workspaces": 2}, "has room for 1: its limit is 2 workspaces."),
        ({"workspaces": 9, "storage": "3Gi"}, "has room for 2: its limit is 3Gi of storage."),
        ({"workspaces": 9, "running": 5}, "has room for 4: its limit is 5 running at once."),
        ({"workspaces": 1}, "none fits."),
    ],
)
def test_a_refusal_says_how_many_were_asked_for_and_how_many_fit(limits, told):
    assert lack(5, **limits).startswith("5 workspaces were asked for")
    assert told in lack(5, **limits)


def test_the_last_place_can_be_taken():
    assert lack(5, workspaces=6) is None
