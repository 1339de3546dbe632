from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_crds.ledger import Ledger
from execbay_crds.plans import Budget

START = datetime(2026, 1, 1, tzinfo=UTC)
PLANS = {"a": Budget(runtime="10s", window="30s"), "b": Budget(runtime="25s", window="25s")}
SIZES = {"a": (10, 30), "b": (25, 25)}

# After a pause: a start on a plan, a stop that is seen, or a crash that is noticed only at the next step.
HISTORIES = st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["a", "b", "stop", "crash"])), max_size=40)


def at(second):
    return START + timedelta(seconds=second)


@settings(max_examples=300)
@given(HISTORIES)
def test_the_ledger_agrees_with_a_count_of_every_second(history):
    """The count opens a window at the first charged second after the last one closed."""
    ledger, now, charged, closes, ever_charged = Ledger(), 0, Counter(), dict.fromkeys(PLANS, 0), set()

    def open_window(plan, second):
        if second >= closes[plan]:
            closes[plan], charged[plan] = second + SIZES[plan][1], 0

    for pause, step in history:
        run = ledger.run
        for second in range(now, now + pause):
            if run and at(second) < run.stop_at:
                open_window(run.plan, second)
                charged[run.plan] += 1
                assert charged[run.plan] <= SIZES[run.plan][0]
                assert second not in ever_charged
                ever_charged.add(second)
        now += pause
        if step != "crash":
            ledger = ledger.end(at(now))
        for plan, budget in PLANS.items():
            used = charged[plan] if now < closes[plan] else 0
            assert ledger.left(plan, budget, at(now)).total_seconds() == SIZES[plan][0] - used
        if step in PLANS and ledger.left(step, PLANS[step], at(now)):
            ledger = ledger.begin("pod/0", step, PLANS[step], at(now))
            open_window(step, now)
            assert ledger.run.stop_at > at(now)
        ledger = Ledger.model_validate_json(ledger.model_dump_json())


@given(st.lists(st.tuples(st.floats(0, 4), st.floats(0, 4)), max_size=30))
def test_fractions_of_seconds_add_up_to_no_more_than_the_allowance(runs):
    budget, ledger, now, served = Budget(runtime="10s", window="1h"), Ledger(), START, timedelta(0)
    for pause, length in runs:
        now += timedelta(seconds=pause)
        if ledger.left("a", budget, now):
            ledger = ledger.begin("pod/0", "a", budget, now)
            end = now + timedelta(seconds=length)
            served, now = served + min(end, ledger.run.stop_at) - now, end
            ledger = ledger.end(now).end(now + timedelta(seconds=1))

    assert served <= timedelta(seconds=10)
    assert sum(window.used_seconds for window in ledger.windows.values()) == served.total_seconds()


def test_a_run_that_crosses_the_windows_end_gets_the_next_window_too():
    ledger = Ledger().begin("pod/0", "a", PLANS["a"], at(0)).end(at(2))

    assert ledger.begin("pod/1", "a", PLANS["a"], at(10)).run.stop_at == at(18)
    assert ledger.begin("pod/1", "a", PLANS["a"], at(25)).run.stop_at == at(40)


def test_a_clock_that_steps_back_gives_nothing_back():
    ledger = Ledger().begin("pod/0", "a", PLANS["a"], at(0)).end(at(4)).begin("pod/1", "a", PLANS["a"], at(6))

    assert ledger.end(at(1)).left("a", PLANS["a"], at(7)) == timedelta(seconds=6)


def test_a_stored_ledger_opens():
    stored = """{"version": 1, "whenDeleted": "Retain",
      "windows": {"a": {"closesAt": "2026-01-01T00:00:30Z", "usedSeconds": 2.5}},
      "run": {"container": "pod/0", "plan": "a", "budget": {"runtime": "10s", "window": "30s"},
              "startedAt": "2026-01-01T00:00:05Z", "stopAt": "2026-01-01T00:00:12Z"}}"""

    assert Ledger.model_validate_json(stored).left("a", PLANS["a"], at(8)) == timedelta(seconds=4.5)
