import pytest

from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.requests import Call, decode, encode, newer


class Example(Call):
    name: str
    launch: Launch | None = None
    size: int = newer(Capability.PAGE_SIZE, default=0, is_essential=True)


@pytest.mark.parametrize(
    ("message", "code", "named"),
    [
        ({"name": "a", "novelty": 1}, "restart_required", "novelty"),
        ({"name": "a", "launch": {"novelty": 1}}, "restart_required", "novelty"),
        ({}, "invalid_request", "name"),
    ],
)
def test_a_message_that_does_not_fit_is_refused(message, code, named):
    with pytest.raises(RefusalError, match=named) as refusal:
        decode(Example, message)

    assert refusal.value.code == code


def test_an_essential_field_is_not_dropped_for_an_older_supervisor():
    assert encode(Example(name="a"), ()) == {"name": "a", "launch": None}
    assert encode(Example(name="a", size=1), {Capability.PAGE_SIZE})["size"] == 1
    with pytest.raises(RefusalError, match="size") as refusal:
        encode(Example(name="a", size=1), {Capability.KEPT_RECORDS})

    assert refusal.value.code == "restart_required"


def test_a_repr_shows_no_value():
    launch = Launch(env={"KEY": "hunter2"})

    assert "hunter2" not in f"{launch!r} {Example(name='hunter2', launch=launch)!r}"
