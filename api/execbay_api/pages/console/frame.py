"""What all pages of a workspace's console have: who may see them, and the bar at their top."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from fastapi import Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.access.service import Access
from execbay_api.features.remedies import why_not_running
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn
from execbay_crds.access import AccessRequest

Values = Callable[[Caller], Awaitable[dict[str, Any]]]


@dataclass(frozen=True)
class Frame:
    sign_in: SignIn
    view: WorkspaceView
    access: Access

    async def show(self, request: Request, name: str, values: Values, for_viewers: bool = False) -> Response:
        """Whoever is neither an owner nor a Viewer gets the form to sign in."""
        if addressed(request) is None:
            return sessions.choose_workspace(request, "owner")
        try:
            caller = await self._visitor(request)
        except ApiError as error:
            if error.status >= 500:
                raise
            tried = "authorization" in request.headers or error.code != Code.UNAUTHORIZED
            return sessions.sign_in_page(request, "owner", error if tried else None)
        if not for_viewers:
            caller.require_owner()
        own, standing = await values(caller), self.view.executor_state(caller.workspace)
        return render(
            request,
            f"console/{name}.html",
            token=sessions.page_token(request),
            visitor=caller,
            standing=standing,
            why=why_not_running(standing),
            inbox=[each for each in self.requests(caller) if each.state(standing.now) == "Pending"],
            **own,
        )

    def requests(self, caller: Caller) -> list[AccessRequest]:
        """Of the credentials that still work."""
        holders = self.view.credentials(caller.workspace).holders(datetime.now(UTC))
        asked = self.access.all_of(caller.workspace_ref)
        return [each for each in asked if each.spec.requester.identity in holders]

    async def _visitor(self, request: Request) -> Caller:
        try:
            return await self.sign_in.owner(request)
        except ApiError as error:
            home, has_session = addressed(request), self.sign_in.jar.get(request, "session")
            if error.code != Code.FORBIDDEN or not (home and has_session):
                raise
            return await self.sign_in.member_in(request, home)
