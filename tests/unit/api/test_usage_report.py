import csv
from datetime import date

import pytest
from pydantic import ValidationError

from execbay_api.core.errors import ApiError
from execbay_api.features.usage.report import ROWS, Report, UsageQuery
from execbay_crds.usage import Amounts, Subject

FIRST, LAST, AFTER = (date(2030, 1, day) for day in (1, 2, 3))
HOUR = Amounts(3600, 7200, 1800, 36000)


def report(**query):
    made = Report(UsageQuery.model_validate(query), FIRST, LAST)
    for day in (AFTER, LAST, FIRST):
        made.add(day, Subject("b", ()), HOUR)
        made.add(day, Subject("a", (("team", "x"),)), HOUR)
    return made


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ({}, [(day, name, {}, 1) for day in (FIRST, LAST) for name in "ab"]),
        ({"by": "day"}, [(FIRST, None, {}, 2), (LAST, None, {}, 2)]),
        ({"by": "label:team"}, [(None, None, {"team": "x"}, 2), (None, None, {"team": None}, 2)]),
        ({"by": ""}, [(None, None, {}, 4)]),
        ({"by": "workspace", "label": ["team"]}, [(None, "a", {}, 2)]),
        ({"label": ["team=y"]}, []),
    ],
)
def test_rows_are_kept_apart_as_asked_and_add_up(query, rows):
    usage = report(**query).as_json()

    assert [(each.day, each.workspace, each.labels, each.running_hours) for each in usage.rows] == rows
    assert usage.total.cpu_hours == 2 * sum(row[-1] for row in rows)


@pytest.mark.parametrize("by", ["hour", "label:", "day;workspace", ",".join(f"label:{n}" for n in range(19))])
def test_an_unknown_group_is_refused(by):
    with pytest.raises(ValidationError):
        UsageQuery(by=by)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", " =1", '=A1,"b"\n'])
def test_no_cell_is_a_formula(text):
    made = Report(UsageQuery(by="label:note"), FIRST, LAST)
    made.add(FIRST, Subject("a", (("note", text),)), HOUR)

    heads, row = csv.reader(made.as_csv().splitlines(keepends=True))

    assert heads == ["label:note", "running_hours", "cpu_hours", "memory_gib_hours", "storage_gib_hours"]
    assert row == [f"'{text}", "1.0", "2.0", "0.5", "10.0"]


def test_the_limit_of_rows_is_exact():
    made = Report(UsageQuery(), FIRST, LAST)
    for number in range(ROWS):
        made.add(FIRST, Subject(str(number), ()), HOUR)

    with pytest.raises(ApiError, match=f"{ROWS} rows"):
        made.add(FIRST, Subject("one more", ()), HOUR)
