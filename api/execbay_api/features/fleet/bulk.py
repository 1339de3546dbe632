"""What an owner does to many workspaces at once. A refusal for one does not hold up the others."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import Field

from execbay_api.auth import audit
from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import ReplyBody, RequestBody
from execbay_api.features.fleet.listing import LARGEST_PAGE
from execbay_api.features.owner import OwnerActions
from execbay_api.features.suspension import Suspensions
from execbay_api.features.workspaces.models import Seconds, UpdateRequest
from execbay_api.features.workspaces.service import Workspaces
from execbay_api.features.workspaces.templates import Templates
from execbay_crds.bounds import Bounds
from execbay_crds.executor import SUSPENSION_REASON_LENGTH
from execbay_crds.meta import Label
from execbay_kube.cluster import KubeError
from execbay_kube.owner import OwnerError

Action = Literal["start", "stop", "suspend", "resume", "extend", "delete"]

_AT_ONCE = 4


class BulkRequest(RequestBody):
    names: Annotated[list[Label], Field(min_length=1, max_length=LARGEST_PAGE)]
    seconds: Seconds = 86400
    """By how much to extend."""
    reason: Annotated[str, Field(max_length=SUSPENSION_REASON_LENGTH)] = ""
    """Of a suspension, for the agent."""


class Extension(ReplyBody):
    ends_at: datetime | None
    cap: str | None
    """The template's `maxTTL`, if that made the extension shorter than was asked."""


class Outcome(ReplyBody):
    done: list[str]
    refused: dict[str, str]
    """The cause, by the workspace's name."""
    extended: dict[str, Extension]


@dataclass(frozen=True)
class Bulk:
    authorizer: Authorizer
    workspaces: Workspaces
    templates: Templates
    owner: OwnerActions
    suspensions: Suspensions

    async def act(self, caller: AccountCaller, action: Action, wish: BulkRequest) -> Outcome:
        caller.require_owner()
        # Each start must see those before it, or together they would pass the limit of running workspaces.
        is_limited = action == "start" and caller.account.spec.limits.running is not None
        turns = asyncio.Semaphore(1 if is_limited else _AT_ONCE)
        extended: dict[str, Extension] = {}

        async def refusal_of(name: str) -> str | None:
            try:
                async with turns:
                    if extension := await self._act_on(caller, name, action, wish):
                        extended[name] = extension
            except ApiError as error:
                return "It no longer exists." if error.code == Code.WORKSPACE_NOT_FOUND else error.message
            except (OwnerError, KubeError) as error:
                return error.message
            return None

        names = list(dict.fromkeys(wish.names))
        causes = dict(zip(names, await asyncio.gather(*map(refusal_of, names)), strict=True))
        refused = {name: cause for name, cause in causes.items() if cause is not None}
        return Outcome(
            done=[name for name in names if name not in refused], refused=refused, extended=extended
        )

    async def _act_on(
        self, caller: AccountCaller, name: str, action: Action, wish: BulkRequest
    ) -> Extension | None:
        inside = await self.authorizer.enter(caller, name)
        inside.require_owner()
        match action:
            case "start" | "stop":
                with audit.recording(inside, "owner.action", route=action):
                    await (self.owner.start if action == "start" else self.owner.stop)(inside)
            case "suspend":
                await self.suspensions.suspend(inside, wish.reason)
            case "resume":
                await self.suspensions.resume(inside)
            case "extend":
                return await self._extend(caller, inside, wish.seconds)
            case "delete":
                await self.workspaces.delete(caller, name)
        return None

    async def _extend(self, caller: AccountCaller, inside: Caller, seconds: int) -> Extension:
        """An extension never makes a life shorter."""
        workspace, now = inside.workspace, datetime.now(UTC)
        if (end := workspace.spec.expires_at) is None:
            raise ApiError(Code.INVALID_REQUEST, "It has no end, so there is nothing to extend.")
        template = await self.templates.find(caller, workspace.spec.template)
        latest = Bounds(template.spec, workspace.metadata.creation_timestamp or now).latest_end
        if latest and latest <= end:
            message = f"Its template allows a life of {template.spec.max_ttl}, and it has all of that."
            raise ApiError(Code.OVER_TEMPLATE, message)
        wanted = max(end, now) + timedelta(seconds=seconds)
        # None is for as long as the template allows.
        ttl = None if latest and wanted >= latest else int((wanted - now).total_seconds())
        updated = await self.workspaces.update(caller, workspace.metadata.name, UpdateRequest(ttl=ttl))
        cap = template.spec.max_ttl if latest and wanted > latest else None
        return Extension(ends_at=updated.expires_at, cap=cap)
