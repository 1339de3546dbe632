"""What the fleet's pages share: who may see them, and the header."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.features.fleet.inbox import Inbox
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.failures import no_such_route
from execbay_api.web.guard import guarded_router
from execbay_api.web.sign_in import SignIn

ACCOUNT = "/console/accounts/{namespace}/{account}"

Values = Callable[[AccountCaller], Awaitable[dict[str, Any]]]


def home_of(account_ref: AccountRef) -> str:
    return ACCOUNT.format(namespace=account_ref.namespace, account=account_ref.name)


@dataclass(frozen=True)
class Frame:
    sign_in: SignIn
    inbox: Inbox

    def actions(self) -> APIRouter:
        """For members. Only an Owner gets past it with anything but a GET."""
        return guarded_router(self._member)

    async def page(self, request: Request, template: str, values: Values) -> Response:
        try:
            caller = await self._member(request)
            person = await self.sign_in.person(request)
        except ApiError as error:
            if error.code != Code.UNAUTHORIZED:
                raise
            return sessions.to_sign_in(request)
        own = await values(caller)
        return render(
            request,
            f"fleet/{template}",
            token=sessions.page_token(request),
            person=person,
            member=caller,
            home=home_of(AccountRef.of(caller.account)),
            home_of=home_of,
            waiting=self.inbox.count(caller),
            **own,
        )

    async def _member(self, request: Request) -> AccountCaller:
        if addressed(request):
            raise no_such_route()
        named = request.path_params
        return await self.sign_in.member(request, AccountRef(named["namespace"], named["account"]))
