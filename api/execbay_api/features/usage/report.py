"""Sums days of usage into rows, and writes those as CSV. Pure."""

import csv
import io
from datetime import date
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import ReplyBody, RequestBody
from execbay_api.features.workspaces.models import Selectors, matches
from execbay_crds.usage import Amounts, Subject
from execbay_crds.workspace import LABELS

ROWS = 20_000

_BY_LABEL = "label:"
# A spreadsheet would run a cell that begins so.
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def _groups_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _is_grouping(text: str) -> str:
    groups = _groups_in(text)
    is_known = (
        each in ("day", "workspace") or each.removeprefix(_BY_LABEL) not in ("", each) for each in groups
    )
    if not all(is_known) or len(groups) > LABELS + 2:
        raise ValueError(f"takes day, workspace and up to {LABELS} of label:KEY, with commas between")
    return text


class UsageQuery(RequestBody):
    model_config = ConfigDict(strict=False)

    first_day: Annotated[date | None, Field(alias="from")] = None
    """In UTC; by default, 29 days before the last."""
    last_day: Annotated[date | None, Field(alias="to")] = None
    """It is included. By default, today."""
    by: Annotated[str, Field(max_length=2048), AfterValidator(_is_grouping)] = "day,workspace"
    """What rows are kept apart by: any of `day`, `workspace` and `label:KEY`, with commas between."""
    label: Selectors = []


class Hours(ReplyBody):
    running_hours: float
    cpu_hours: float
    """Running hours times the limit, in cores."""
    memory_gib_hours: float
    """Running hours times the limit, in GiB."""
    storage_gib_hours: float
    """The hours for which a volume existed, times its size."""


class UsageRow(Hours):
    day: date | None
    workspace: str | None
    labels: dict[str, str | None]


class Usage(ReplyBody):
    first_day: Annotated[date, Field(serialization_alias="from")]
    last_day: Annotated[date, Field(serialization_alias="to")]
    rows: list[UsageRow]
    total: Hours


class _Group(NamedTuple):
    day: date | None
    workspace: str | None
    values: tuple[str | None, ...]


class Report:
    def __init__(self, query: UsageQuery, first_day: date, last_day: date) -> None:
        self._selectors = query.label
        self._first_day, self._last_day = first_day, last_day
        self._by = _groups_in(query.by)
        self._keys = [each.removeprefix(_BY_LABEL) for each in self._by if each.startswith(_BY_LABEL)]
        self._rows: dict[_Group, Amounts] = {}

    def add(self, day: date, subject: Subject, amounts: Amounts) -> None:
        labels = dict(subject.labels)
        if not (self._first_day <= day <= self._last_day and matches(labels, self._selectors)):
            return
        group = _Group(
            day if "day" in self._by else None,
            subject.workspace if "workspace" in self._by else None,
            tuple(map(labels.get, self._keys)),
        )
        self._rows[group] = self._rows.get(group, Amounts()).plus(amounts)
        if len(self._rows) > ROWS:
            message = (
                f"A report may have {ROWS} rows. Ask for fewer days or labels, or leave something out of by."
            )
            raise ApiError(Code.INVALID_REQUEST, message)

    def as_json(self) -> Usage:
        rows = [
            UsageRow(
                day=group.day,
                workspace=group.workspace,
                labels=dict(zip(self._keys, group.values, strict=True)),
                **_hours(amounts),
            )
            for group, amounts in self._in_order()
        ]
        total = Hours(**_hours(Amounts(*map(sum, zip(*self._rows.values(), strict=True)))))
        return Usage(first_day=self._first_day, last_day=self._last_day, rows=rows, total=total)

    def as_csv(self) -> str:
        """Text is always quoted, for spreadsheets that split at semicolons."""
        named = [each for each in ("day", "workspace") if each in self._by]
        writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*named, *(_BY_LABEL + key for key in self._keys), *Hours.model_fields])
        for group, amounts in self._in_order():
            cells = [*(str(getattr(group, each)) for each in named), *(each or "" for each in group.values)]
            writer.writerow([*map(_as_text, cells), *_hours(amounts).values()])
        return text.getvalue()

    def _in_order(self) -> list[tuple[_Group, Amounts]]:
        def order(group: _Group) -> tuple[object, ...]:
            return (group.day, group.workspace, *((each is None, each or "") for each in group.values))

        return [(group, self._rows[group]) for group in sorted(self._rows, key=order)]


def _hours(amounts: Amounts) -> dict[str, float]:
    return {name: round(each / 3600, 6) for name, each in zip(Hours.model_fields, amounts, strict=True)}


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA) else cell
