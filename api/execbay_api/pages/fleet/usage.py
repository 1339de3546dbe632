"""What an account uses of its limits, and the hours that it has used."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from execbay_api.auth.caller import AccountCaller
from execbay_api.features.usage.report import UsageQuery
from execbay_api.features.usage.service import UsageReports
from execbay_api.features.workspaces.account import Accounts
from execbay_api.pages import forms
from execbay_api.pages.fleet.frame import ACCOUNT, Frame
from execbay_api.pages.fleet.plot import plot
from execbay_api.web.guard import account_caller_of
from execbay_crds.usage import KEPT_DAYS

_SHOWN_WORKSPACES = 100


class _View(BaseModel):
    days: Annotated[int, Field(ge=1, le=KEPT_DAYS)] = 30
    measure: Literal["running_hours", "cpu_hours", "memory_gib_hours", "storage_gib_hours"] = "running_hours"
    by: Literal["day", "workspace"] = "day"

    def query(self, by: str) -> UsageQuery:
        last = datetime.now(UTC).date()
        return UsageQuery.model_validate({"from": last - timedelta(days=self.days - 1), "to": last, "by": by})


def routers(frame: Frame, accounts: Accounts, reports: UsageReports) -> list[APIRouter]:
    pages, actions = APIRouter(include_in_schema=False), frame.actions()

    @pages.get(f"{ACCOUNT}/usage")
    async def show_usage(request: Request) -> Response:
        async def values(caller: AccountCaller) -> dict[str, object]:
            view = forms.parsed(_View, dict(request.query_params), {})
            daily = (await reports.report(caller, view.query("day"))).as_json()
            rows = daily.rows[::-1]
            if view.by == "workspace":
                rows = (await reports.report(caller, view.query("workspace"))).as_json().rows
                rows.sort(key=lambda row: -getattr(row, view.measure))
            by_day = {row.day: getattr(row, view.measure) for row in daily.rows if row.day}
            return {
                "view": view,
                "account": accounts.describe(caller),
                "plot": plot(by_day, daily.first_day, daily.last_day),
                "rows": rows[:_SHOWN_WORKSPACES],
                "left_out": len(rows[_SHOWN_WORKSPACES:]),
                "total": daily.total,
            }

        return await frame.page(request, "usage.html", values)

    @actions.get(f"{ACCOUNT}/usage.csv")
    async def download_usage(request: Request) -> Response:
        query = forms.parsed(_View, dict(request.query_params), {}).query("day,workspace")
        report = await reports.report(account_caller_of(request), query)
        headers = {"Content-Disposition": 'attachment; filename="usage.csv"', "Cache-Control": "no-store"}
        return Response(report.as_csv(), media_type="text/csv", headers=headers)

    return [pages, actions]
