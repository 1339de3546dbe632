from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_crds.holding import Holding
from execbay_crds.usage import DAY_BYTES, OTHERS, Amounts, Day, Subject, accrued

EVENING = datetime(2026, 1, 1, 22, tzinfo=UTC)
HOUR = timedelta(hours=1)
HOLDING = Holding(
    namespace="team",
    name="demo",
    uid="W",
    account="acme",
    admitted_to="acme",
    labels={"team": "ml"},
    cpu=0.5,
    memory_bytes=2 * 2**30,
    storage_bytes=10 * 2**30,
    has_volume=True,
    created_at=EVENING,
    running_since=EVENING + HOUR,
    is_on=True,
)
SUBJECT = Subject("demo", (("team", "ml"),))


def test_midnight_splits_the_hours():
    assert list(accrued(HOLDING, None, EVENING + 5 * HOUR)) == [
        (date(2026, 1, 1), SUBJECT, Amounts(3600, 1800, 7200, 72000)),
        (date(2026, 1, 2), SUBJECT, Amounts(10800, 5400, 21600, 108000)),
    ]


def test_a_workspace_that_is_off_uses_only_its_volume():
    off = replace(HOLDING, running_since=None)

    assert [each for _, _, each in accrued(off, None, EVENING + HOUR)] == [Amounts(storage=36000)]
    assert list(accrued(replace(off, has_volume=False), None, EVENING + HOUR)) == []


@settings(derandomize=True)
@given(st.lists(st.integers(0, 200_000)))
def test_the_sum_is_the_same_however_often_it_is_counted(cuts):
    moments = [EVENING + timedelta(seconds=each) for each in sorted([0, *cuts, 200_000])]

    parts = [amounts for span in pairwise(moments) for _, _, amounts in accrued(HOLDING, *span)]

    assert (sum(each.running for each in parts), sum(each.storage for each in parts)) == (196_400, 2_000_000)


@pytest.mark.parametrize("label", ["x", "é" * 128, '"' * 128])
def test_a_full_day_stays_small_and_loses_no_second(label):
    day = Day(EVENING.date(), EVENING)
    for number in range(5000):
        day.add(
            Subject(f"workspace-{number}", (("run", f"{number}{label}"),)), Amounts(86399.123, 1e6, 1e7, 1e9)
        )

    stored = Day.parse(day.text())

    assert len(day.text().encode()) < DAY_BYTES + 1000
    assert sum(each.running for each in stored.rows.values()) == pytest.approx(5000 * 86399.123)
    assert Subject(OTHERS, ()) in stored.rows


def test_a_stored_day_opens():
    text = """{"version": 1, "day": "2026-01-01", "countedUntil": "2026-01-01T22:00:00Z",
        "rows": [["demo", {"team": "ml"}, 1.5, 2, 3, 4]]}"""

    day = Day.parse(text)

    assert (day.counted_until, day.rows) == (EVENING, {SUBJECT: Amounts(1.5, 2, 3, 4)})
