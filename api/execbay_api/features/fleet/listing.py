"""Searches, orders and pages an account's workspaces. Only those on the page are looked at closely."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.fields import RequestBody
from execbay_api.features.remedies import what_a_stop_does, why_not_running
from execbay_api.features.workspaces.models import state_of
from execbay_crds.executor_state import ExecutorState
from execbay_crds.workspace import Workspace

LARGEST_PAGE = 100
STATES = ("running", "starting", "stopping", "stopped", "suspended", "failed", "expired")

_ORDERS: dict[str, Callable[[Workspace], Any]] = {
    "newest": lambda each: -at.timestamp() if (at := each.metadata.creation_timestamp) else 0,
    "name": lambda each: each.metadata.name,
    "ending": lambda each: at.timestamp() if (at := each.spec.expires_at) else math.inf,
}


class Search(RequestBody):
    model_config = ConfigDict(strict=False, extra="ignore")

    q: Annotated[str, Field(max_length=512)] = ""
    """Words that must all occur in the name, the template or a label. `key=value` is that very label."""
    state: Annotated[str, Field(max_length=16)] = ""
    template: Annotated[str, Field(max_length=63)] = ""
    order: Literal["newest", "name", "ending"] = "newest"
    size: Annotated[int, Field(ge=1, le=LARGEST_PAGE)] = 25
    page: Annotated[int, Field(ge=1)] = 1

    def finds(self, workspace: Workspace) -> bool:
        spec = workspace.spec
        labels = [f"{key}={value}".casefold() for key, value in (spec.labels or {}).items()]
        texts = [workspace.metadata.name, spec.template or "", *labels]
        return self.template in ("", spec.template) and all(
            word in labels if "=" in word else any(word in text for text in texts)
            for word in self.q.casefold().split()
        )


@dataclass(frozen=True)
class Row:
    standing: ExecutorState

    @property
    def state(self) -> str:
        state = state_of(self.standing)
        return "suspended" if self.standing.suspension and state == "stopped" else state

    @property
    def trouble(self) -> str | None:
        """Why it does not run, where its state does not say."""
        is_held_up = self.state == "failed" or (self.state == "stopped" and self.standing.obstacle)
        explanation = why_not_running(self.standing) if is_held_up else None
        return explanation.cause if explanation else None

    @property
    def loss(self) -> str:
        return what_a_stop_does(self.standing.workspace)

    @property
    def actions(self) -> list[str]:
        """Those that would have an effect."""
        standing, workspace = self.standing, self.standing.workspace
        is_ours = workspace.creator is not None
        possible = {
            "start": not standing.switched_on and not standing.obstacle,
            "stop": standing.wanted,
            "suspend": not standing.suspension,
            "resume": standing.suspension and not workspace.spec.suspend,
            "extend": is_ours and workspace.spec.expires_at,
            "delete": is_ours,
        }
        return [action for action, is_possible in possible.items() if is_possible]


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    page: int
    # How many stand on earlier pages, how many the search has found, and how many the account has.
    skipped: int
    found: int
    total: int


def list_page(view: WorkspaceView, caller: AccountCaller, search: Search) -> Listing:
    found = own = view.workspaces_of(caller.account)
    if search.q or search.template:
        found = list(filter(search.finds, found))
    if search.state:
        found = [each for each in found if Row(view.executor_state(each)).state == search.state]
    # The last page may have been emptied while it was open.
    page = min(search.page, max(1, math.ceil(len(found) / search.size)))
    skipped = (page - 1) * search.size
    shown = sorted(found, key=_ORDERS[search.order])[skipped : skipped + search.size]
    return Listing([Row(view.executor_state(each)) for each in shown], page, skipped, len(found), len(own))
