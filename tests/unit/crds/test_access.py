from datetime import UTC, datetime, timedelta

import pytest

from execbay_crds.access import AccessRequest


def at(minute):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)


@pytest.mark.parametrize(
    ("decision", "decided", "now", "state"),
    [
        (None, None, 9, "Pending"),
        (None, None, 10, "Expired"),
        ("Approved", None, 5, "Pending"),
        ("Approved", 5, 64, "Approved"),
        ("Approved", 5, 65, "Expired"),
        ("Approved", 11, 12, "Expired"),
        ("Denied", None, 5, "Denied"),
        ("Denied", 5, 6, "Denied"),
    ],
)
def test_a_grant_is_in_force_only_from_a_timely_approval(decision, decided, now, state):
    spec = {
        "workspace": "demo",
        "capability": "executor.run",
        "requester": {"name": "key:agent", "identity": "x"},
        "expiresAt": at(10),
        "decision": decision,
        "decidedAt": decided and at(decided),
    }
    request = AccessRequest.model_validate({"metadata": {"name": "a"}, "spec": spec})

    assert (request.state(at(now)), request.grants(at(now))) == (state, state == "Approved")
