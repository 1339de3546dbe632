from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_crds.plans import Budget
from execbay_crds.shared_ledger import SharedLedger

START = datetime(2026, 1, 1, tzinfo=UTC)
BUDGET = Budget(runtime="1h", window="1d")


def at(seconds):
    return START + timedelta(seconds=seconds)


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 100)), max_size=30))
def test_the_clock_runs_while_any_serves_and_all_share_one_stop(turns):
    ledger, serving, now, charged = SharedLedger(), set(), 0, 0
    for name, pause in turns:
        now, charged = now + pause, charged + (pause if serving else 0)
        serving ^= {name}
        ledger = (
            ledger.join(name, name, "solo", BUDGET, at(now))
            if name in serving
            else ledger.leave(name, at(now))
        )
        ledger = SharedLedger.model_validate_json(ledger.model_dump_json(by_alias=True))

        for each in "abc":
            own = ledger.as_own(each, "own", at(now))
            assert own.left("own", BUDGET, at(now)).total_seconds() == 3600 - charged
            assert (own.run and own.run.stop_at) == (at(now + 3600 - charged) if each in serving else None)


def test_a_lost_node_does_not_give_back_what_another_has_served():
    both = SharedLedger().join("a", "1", "solo", BUDGET, at(0)).join("b", "2", "solo", BUDGET, at(0))

    closed = both.leave("a", at(600)).leave("b", at(60))

    assert closed.windows["solo"].used_seconds == 600


def test_joining_a_spent_run_gives_no_time():
    spent = SharedLedger().join("a", "1", "solo", BUDGET, at(0))

    assert spent.join("b", "2", "solo", BUDGET, at(4000)).run.stop_at == at(4000)


def test_a_stored_budget_opens():
    stored = """{"version": 1, "windows": {"solo": {"closesAt": "2026-01-02T00:00:00Z", "usedSeconds": 60}},
        "run": {"container": "", "plan": "solo", "budget": {"runtime": "1h", "window": "1d"},
                "startedAt": "2026-01-01T00:10:00Z", "stopAt": "2026-01-01T01:09:00Z"},
        "whenDeleted": "Retain", "serving": {"a": "pod/1"}, "servedUntil": "2026-01-01T00:12:00Z"}"""

    closed = SharedLedger.model_validate_json(stored).leave("a", at(660))

    assert closed.windows["solo"].used_seconds == 180
