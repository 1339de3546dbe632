"""Reads the days that the operator has stored, and adds what has run since it last wrote."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, date, datetime, timedelta

from pydantic import ValidationError

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.features.usage.report import Report, UsageQuery
from execbay_crds import usage
from execbay_crds.account import kept_for
from execbay_crds.holding import Holding
from execbay_kube import kinds
from execbay_kube.cluster import Cluster

_DEFAULT_DAYS = 30
# Together they bound the memory of a replica's reports.
_DAYS_AT_ONCE = 8
_REPORTS_AT_ONCE = 2


class UsageReports:
    def __init__(self, cluster: Cluster, view: WorkspaceView) -> None:
        self._cluster = cluster
        self._view = view
        self._turns = asyncio.Semaphore(_REPORTS_AT_ONCE)

    async def report(self, caller: AccountCaller, query: UsageQuery) -> Report:
        account_ref, today = AccountRef.of(caller.account), datetime.now(UTC).date()
        last = query.last_day or today
        first = query.first_day or date.fromordinal(max(1, last.toordinal() - _DEFAULT_DAYS + 1))
        if first > last:
            raise ApiError(Code.INVALID_REQUEST, f"from: {first} is after the last day, {last}.")
        kept = [today - timedelta(days=age) for age in range(usage.KEPT_DAYS + 1)]
        report, counted_until = Report(query, first, last), None
        async with self._turns:
            # The latest day that is stored tells how far the count has come.
            async for day in self._stored(account_ref, [each for each in kept if each > last]):
                counted_until = day.counted_until
                break
            async for day in self._stored(account_ref, [each for each in kept if first <= each <= last]):
                counted_until = max(counted_until or day.counted_until, day.counted_until)
                for subject, amounts in day.rows.items():
                    report.add(day.day, subject, amounts)
        now = datetime.now(UTC)
        for workspace in self._view.workspaces_of(caller.current().account):
            if workspace.status.account:
                for row in usage.accrued(Holding.of(workspace), counted_until, now):
                    report.add(*row)
        return report

    async def _stored(self, account_ref: AccountRef, days: list[date]) -> AsyncIterator[usage.Day]:
        for start in range(0, len(days), _DAYS_AT_ONCE):
            names = [kept_for(*account_ref, f"usage.{day}")["name"] for day in days[start:][:_DAYS_AT_ONCE]]
            reads = (self._cluster.get(kinds.CONFIG_MAP, account_ref.namespace, name) for name in names)
            for found in filter(None, await asyncio.gather(*reads)):
                try:
                    yield usage.Day.parse(found.get("data", {}).get(usage.ENTRY, ""))
                except ValidationError:
                    message = (
                        f"The ConfigMap {found['metadata']['name']} can't be read. Restore or delete it."
                    )
                    raise ApiError(Code.RECORDS_UNREADABLE, message) from None
