import random
from datetime import date, timedelta

import pytest

from execbay_api.features.fleet.listing import Search
from execbay_api.features.workspaces.models import CreateRequest
from execbay_api.pages import forms
from execbay_api.pages.fleet.plot import plot
from execbay_crds.workspace import Workspace

WORKSPACE = Workspace.model_validate(
    {
        "metadata": {"namespace": "workspaces", "name": "nightly-evals"},
        "spec": {"account": "acme", "template": "python", "labels": {"team": "ML", "sum": "a=b"}},
    }
)


@pytest.mark.parametrize(
    ("search", "is_found"),
    [
        ({}, True),
        ({"q": " EVAL  pyth "}, True),
        ({"q": "eval node"}, False),
        ({"q": "team"}, True),
        ({"q": "team=ml"}, True),
        ({"q": "team=m"}, False),
        ({"q": "sum=a=b"}, True),
        ({"q": ".*"}, False),
        ({"template": "python"}, True),
        ({"template": "pyth"}, False),
    ],
)
def test_a_search_needs_all_of_its_words(search, is_found):
    assert Search(**search).finds(WORKSPACE) is is_found


def test_bars_fit_the_plot_and_the_highest_fills_half_of_it():
    chance, first = random.Random(1), date(2026, 2, 20)
    for _ in range(300):
        days = [first + timedelta(days=each) for each in range(chance.randint(1, 93))]
        scale = 10 ** chance.uniform(-5, 7)
        values = {day: scale * chance.uniform(0.01, 1) for day in days[:: chance.randint(1, 3)]}

        bars, top = plot(values, first, days[-1])

        assert [bar.day for bar in bars] == days
        assert [bar.height * top / 100 for bar in bars] == pytest.approx([values.get(day, 0) for day in days])
        assert 50 <= max(bar.height for bar in bars) <= 100
        assert all(0 < bar.left < bar.left + bar.width < 100 for bar in bars)


def test_days_without_use_make_an_empty_plot():
    day = date(2026, 2, 20)
    assert [bar.height for bar in plot({day: 0}, day, day).bars] == [0]


def test_no_fields_error_shows_a_pattern():
    with pytest.raises(forms.FormError) as refusal:
        forms.parsed(
            CreateRequest, {"name": "A B", "template": "A B", "ttl": 0}, {"name": "Use small letters."}
        )
    assert refusal.value.fields == {
        "name": "Use small letters.",
        "template": "This has a character that it can't have.",
        "ttl": "Input should be greater than or equal to 1.",
    }
