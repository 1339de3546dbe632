"""Who can get into an account: its keys, connected clients and sessions."""

from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.oauth.service import ConnectedClients
from execbay_api.features.people.keys import KeyRequest, KeyRing
from execbay_api.features.people.sessions import AccountSessions
from execbay_api.pages import forms, snippets
from execbay_api.pages.fleet.frame import ACCOUNT, Frame
from execbay_api.web.guard import account_caller_of

_WRONG = {"name": "Use small letters, digits and dashes, with a letter or a digit at each end."}
# In this order, since a User-Agent also names those that its browser descends from.
_BROWSERS = {"Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {"Android": "Android", "iPhone": "iOS", "Windows": "Windows", "Mac OS": "macOS", "Linux": "Linux"}


def routers(
    frame: Frame, keys: KeyRing, clients: ConnectedClients, sessions: AccountSessions
) -> list[APIRouter]:
    pages, actions = APIRouter(include_in_schema=False), frame.actions()

    @pages.get(f"{ACCOUNT}/access")
    async def show_access(request: Request) -> Response:
        async def values(caller: AccountCaller) -> dict[str, object]:
            return {
                "keys": keys.list(caller) if caller.is_owner else [],
                "clients": clients.of_account(caller.account) if caller.is_owner else [],
                "sessions": sessions.list(caller),
                "browser_name": _browser_name,
            }

        return await frame.page(request, "access.html", values)

    @actions.post(f"{ACCOUNT}/keys", status_code=201)
    async def make_account_key(request: Request, form: dict[str, Any]) -> snippets.Shown:
        try:
            made = await keys.create(account_caller_of(request), forms.parsed(KeyRequest, form, _WRONG))
        except ApiError as error:
            if error.code in (Code.ALREADY_EXISTS, Code.NAME_TAKEN):
                raise forms.FormError({"name": error.message}, error.code) from None
            raise
        return snippets.for_an_account(made.name, made.url, made.key)

    @actions.post(f"{ACCOUNT}/keys/{{name}}/revoke", status_code=204)
    async def revoke_account_key(request: Request, name: str) -> None:
        await keys.revoke(account_caller_of(request), name)

    @actions.post(f"{ACCOUNT}/clients/{{workspace}}/{{name}}/revoke", status_code=204)
    async def revoke_account_client(request: Request, workspace: str, name: str) -> None:
        await clients.revoke(
            await frame.sign_in.authorizer.enter(account_caller_of(request), workspace), name
        )

    @actions.post(f"{ACCOUNT}/sessions/{{name}}/revoke", status_code=204)
    async def revoke_account_session(request: Request, name: str) -> None:
        await sessions.revoke(account_caller_of(request), name)

    return [pages, actions]


def _browser_name(user_agent: str) -> str:
    browser, system = (
        next((name for mark, name in each.items() if mark in user_agent), None)
        for each in (_BROWSERS, _SYSTEMS)
    )
    return f"{browser} on {system}" if browser and system else user_agent
