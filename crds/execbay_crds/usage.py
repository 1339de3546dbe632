"""What an account's workspaces have used, for one day in UTC. Pure.

Each day is stored as JSON in a ConfigMap, which outlives workspaces and the Account, so every release must
read this form.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple, Self

from pydantic import AwareDatetime

from execbay_crds.holding import Holding
from execbay_crds.meta import GROUP, Model

# Its value is the day.
USAGE_LABEL = f"{GROUP}/usage"
ENTRY = "usage.json"
KEPT_DAYS = 93
DAY_BYTES = 256 * 1024
# Stands for the workspaces that a full day has no row for. No workspace can have this name.
OTHERS = "(others)"

_GIB = 2**30
# For four numbers and the punctuation.
_ROW_BYTES = 80


class Amounts(NamedTuple):
    """In seconds, core-seconds, GiB-seconds and GiB-seconds."""

    running: float = 0
    cpu: float = 0
    memory: float = 0
    storage: float = 0

    def plus(self, other: "Amounts") -> "Amounts":
        return Amounts(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


class Subject(NamedTuple):
    workspace: str
    labels: tuple[tuple[str, str], ...]


class _Stored(Model):
    version: Literal[1] = 1
    day: date
    counted_until: AwareDatetime
    rows: list[tuple[str, dict[str, str], float, float, float, float]]


@dataclass
class Day:
    day: date
    # All before this moment is in the rows of this day or of earlier ones.
    counted_until: datetime
    rows: dict[Subject, Amounts] = field(default_factory=dict)
    _bytes: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        stored = _Stored.model_validate_json(text)
        day = cls(stored.day, stored.counted_until)
        for workspace, labels, *amounts in stored.rows:
            day.rows[subject := Subject(workspace, tuple(labels.items()))] = Amounts(*amounts)
            day._bytes += _size(subject)
        return day

    def text(self) -> str:
        rows = [
            (each.workspace, dict(each.labels), *(round(figure, 3) for figure in amounts))
            for each, amounts in self.rows.items()
        ]
        stored = _Stored(day=self.day, counted_until=self.counted_until, rows=rows)
        return stored.model_dump_json(by_alias=True)

    def add(self, subject: Subject, amounts: Amounts) -> None:
        """As the day fills, new rows lose first their names and then their labels. No second is lost."""
        choices = [(subject, DAY_BYTES * 3 // 4), (Subject(OTHERS, subject.labels), DAY_BYTES)]
        fitting = (each for each, most in choices if each in self.rows or self._bytes + _size(each) <= most)
        if (chosen := next(fitting, Subject(OTHERS, ()))) not in self.rows:
            self._bytes += _size(chosen)
        self.rows[chosen] = self.rows.get(chosen, Amounts()).plus(amounts)


def accrued(
    holding: Holding, since: datetime | None, until: datetime
) -> Iterator[tuple[date, Subject, Amounts]]:
    """For a workspace that was as it is throughout, or from when it was made or began to run."""
    subject = Subject(holding.name, tuple(sorted(holding.labels.items())))
    start = max(filter(None, [since, holding.created_at, until - timedelta(days=KEPT_DAYS)])).astimezone(UTC)
    while start < until:
        end = min(until, datetime.combine(start.date() + timedelta(days=1), time(), UTC))
        running = max(0, (end - max(start, holding.running_since or end)).total_seconds())
        kept = (end - start).total_seconds() if holding.has_volume else 0
        if running or kept:
            gib = (running * holding.memory_bytes / _GIB, kept * holding.storage_bytes / _GIB)
            yield start.date(), subject, Amounts(running, running * holding.cpu, *gib)
        start = end


def _size(subject: Subject) -> int:
    return len(json.dumps([subject.workspace, dict(subject.labels)])) + _ROW_BYTES
