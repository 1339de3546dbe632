from hypothesis import given
from hypothesis import strategies as st

from execbay_api.auth.attempts import Attempts


def test_a_burst_is_free_and_then_one_comes_each_interval():
    attempts = Attempts(burst=3, interval=10)
    for _ in range(3):
        assert attempts.wait("a", 0) == 0
        attempts.charge("a", 0)

    assert [attempts.wait("a", now) for now in (0, 4, 10)] == [10, 6, 0]
    assert attempts.wait("b", 0) == 0
    attempts.refund("a")
    assert attempts.wait("a", 0) == 0


@given(st.lists(st.integers(0, 30), max_size=200))
def test_no_timing_gets_more_guesses(pauses):
    attempts, now, allowed = Attempts(burst=3, interval=10), 0, []
    for pause in pauses:
        now += pause
        if attempts.wait("a", now) == 0:
            attempts.charge("a", now)
            allowed.append(now)

    for first, since in enumerate(allowed):
        assert len(allowed) - first <= 3 + (allowed[-1] - since) / 10
