"""Counts what an account's workspaces use, and stores it by day.

Each stored day says until when all has been counted, and nothing before that moment is added again. So
neither a repeated write nor a new leader counts a second twice.
"""

import asyncio
import logging
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from execbay_crds.account import kept_for
from execbay_crds.holding import Holding
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.usage import ENTRY, KEPT_DAYS, USAGE_LABEL, Amounts, Day, accrued
from execbay_kube import kinds, swap
from execbay_kube.cluster import Cluster, KubeError
from execbay_operator.accounts import metrics
from execbay_operator.adapters.roster import Roster
from execbay_operator.core.workqueue import Key
from execbay_operator.model.listed import Listed

_RUNNING_SECONDS = 60
_RESTING_SECONDS = 900
_PRUNING_SECONDS = 3600
# Of changes that wait for Kubernetes to take them.
_MOST_SPANS = 50_000
_DAY = timedelta(days=1)

log = logging.getLogger(__name__)


class Span(NamedTuple):
    """A time in which a workspace stayed as it was. It began before this leader did, if `since` is None."""

    holding: Holding
    since: datetime | None
    until: datetime


class StoredDay(NamedTuple):
    day: Day
    metadata: Metadata | None = None
    # What could not be read, which is kept beside the new count.
    spoilt: str | None = None


class UsageMeter:
    def __init__(self, cluster: Cluster, roster: Roster, wake: Callable[[Key], None]) -> None:
        self._cluster = cluster
        self._roster = roster
        self._wake = wake
        self._changed_at: dict[str, datetime] = {}
        self._ended: dict[Key, list[Span]] = {}

    def take_over(self) -> None:
        self._roster.workspaces.on_transition(self._follow)
        for each in self._roster.workspaces.values():
            if account := each.holding.admitted_to:
                self._wake((each.holding.namespace, account))

    async def reconcile(self, namespace: str, account: str) -> float | None:
        now, ended = datetime.now(UTC), self._ended.get((namespace, account), [])
        live = [each.holding for each in self._roster.members(namespace, account) if each.is_admitted]
        taken = len(ended)
        if spans := [*ended, *(Span(each, self._changed_at.get(each.uid), now) for each in live)]:
            try:
                await self._store(namespace, account, spans, now)
            except KubeError as error:
                # A namespace that is being deleted takes its usage along.
                if error.status not in (403, 404) or self._roster.accounts.get(namespace, account):
                    raise
        del ended[:taken]
        if not self._ended.get((namespace, account)):
            self._ended.pop((namespace, account), None)
        if not live:
            return None
        return _RUNNING_SECONDS if any(each.running_since for each in live) else _RESTING_SECONDS

    async def prune(self) -> None:
        """Also the days of accounts that are no more."""
        while True:
            today = datetime.now(UTC).date()
            kept = ",".join(str(today - _DAY * age) for age in range(-1, KEPT_DAYS))
            for scope in self._roster.accounts.scopes:
                try:
                    selector = f"{USAGE_LABEL},{USAGE_LABEL} notin ({kept})"
                    async for page in self._cluster.pages(kinds.CONFIG_MAP, scope, labelSelector=selector):
                        await self._delete_older(page["items"], today)
                except KubeError as error:
                    log.warning("Old usage was not cleared: %s", error)
            await asyncio.sleep(_PRUNING_SECONDS)

    async def _delete_older(self, found: list[Manifest], today: date) -> None:
        for metadata in (Metadata.model_validate(each["metadata"]) for each in found):
            if metadata.labels[USAGE_LABEL] < str(today):
                await self._cluster.delete(kinds.CONFIG_MAP, metadata)

    def _follow(self, before: Listed | None, after: Listed | None) -> None:
        if before and after and before.holding == after.holding:
            return
        now = datetime.now(UTC)
        if before:
            since = self._changed_at.pop(before.holding.uid, None)
            if before.is_admitted and before.holding.account:
                ended = self._ended.setdefault(key := (before.holding.namespace, before.holding.account), [])
                if len(ended) < _MOST_SPANS:
                    ended.append(Span(before.holding, since, now))
                self._wake(key)
        if after and after.is_admitted and after.holding.account:
            self._changed_at[after.holding.uid] = now
            self._wake((after.holding.namespace, after.holding.account))

    async def _store(self, namespace: str, account: str, spans: list[Span], now: datetime) -> None:
        earliest = min(each.since or each.holding.created_at or now for each in spans)
        latest = await self._latest(namespace, account, earliest, now)
        days, counted = ({latest.day.day: latest}, latest.day.counted_until) if latest else ({}, earliest)
        added: dict[date, Amounts] = {}
        for holding, since, until in spans:
            for day, subject, amounts in accrued(holding, max(since or counted, counted), until):
                days.setdefault(day, StoredDay(Day(day, now))).day.add(subject, amounts)
                added[day] = added.get(day, Amounts()).plus(amounts)
        for day in sorted({*added, *([latest.day.day] if latest and latest.spoilt else [])}):
            stored = days[day]
            stored.day.counted_until = min(now, datetime.combine(day + _DAY, time(), UTC))
            data = {ENTRY: stored.day.text(), **({"unreadable": stored.spoilt} if stored.spoilt else {})}
            manifest = {"metadata": _metadata(namespace, account, day), "data": data}
            await swap.put(self._cluster, kinds.CONFIG_MAP, stored.metadata, manifest)
            metrics.count(namespace, account, added.get(day, Amounts()))

    async def _latest(
        self, namespace: str, account: str, earliest: datetime, now: datetime
    ) -> StoredDay | None:
        for age in range(min(KEPT_DAYS, (now.date() - earliest.astimezone(UTC).date()).days) + 1):
            day = now.date() - _DAY * age
            found = await self._cluster.get(
                kinds.CONFIG_MAP, namespace, _metadata(namespace, account, day)["name"]
            )
            if found is None:
                continue
            metadata, text = Metadata.model_validate(found["metadata"]), found.get("data", {}).get(ENTRY, "")
            try:
                return StoredDay(Day.parse(text), metadata)
            except ValidationError:
                log.warning(
                    "The ConfigMap %s/%s can't be read, so its day begins anew", namespace, metadata.name
                )
                return StoredDay(Day(day, now), metadata, text or "(empty)")
        return None


def _metadata(namespace: str, account: str, day: date) -> Manifest:
    return kept_for(namespace, account, f"usage.{day}", **{USAGE_LABEL: str(day)})
