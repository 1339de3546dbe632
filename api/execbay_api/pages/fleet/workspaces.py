"""The list of an account's workspaces, what is done to them there, and the inbox."""

from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.fleet import listing
from execbay_api.features.fleet.bulk import Action, Bulk, BulkRequest, Outcome
from execbay_api.features.fleet.inbox import SHOWN_REQUESTS
from execbay_api.features.workspaces.account import Accounts
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.models import CreateRequest
from execbay_api.pages import forms, snippets
from execbay_api.pages.fleet.frame import ACCOUNT, Frame
from execbay_api.web.guard import account_caller_of

_WRONG = {"name": "Use at most 63 small letters, digits and dashes, with a letter or a digit at each end."}
_TO_BLAME = {Code.NAME_TAKEN: "name", Code.TEMPLATE_NOT_FOUND: "template", Code.TEMPLATE_UNUSABLE: "template"}


def routers(
    frame: Frame, view: WorkspaceView, accounts: Accounts, creation: Creation, bulk: Bulk
) -> list[APIRouter]:
    pages, actions = APIRouter(include_in_schema=False), frame.actions()

    @pages.get(ACCOUNT)
    async def show_fleet(request: Request) -> Response:
        async def values(caller: AccountCaller) -> dict[str, object]:
            search = forms.parsed(listing.Search, dict(request.query_params), {})
            kept = search.model_dump(exclude_defaults=True, exclude={"page"})
            return {
                "search": search,
                "states": listing.STATES,
                "listing": listing.list_page(view, caller, search),
                "templates": accounts.templates_of(caller.account),
                "search_with": lambda **changes: f"?{urlencode(kept | changes)}",
            }

        return await frame.page(request, "workspaces.html", values)

    @pages.get(f"{ACCOUNT}/inbox")
    async def show_inbox(request: Request) -> Response:
        async def values(caller: AccountCaller) -> dict[str, object]:
            inbox = frame.inbox
            await inbox.look_for_tables(caller)
            return {
                "requests": inbox.requests(caller),
                "tables": inbox.tables(caller),
                "most": SHOWN_REQUESTS,
            }

        return await frame.page(request, "inbox.html", values)

    @actions.post(f"{ACCOUNT}/workspaces", status_code=201)
    async def make_workspace(request: Request, form: dict[str, Any]) -> snippets.Shown:
        chosen = {name: form.get(name) for name in ("template", "name", "ttl")}
        wish = forms.parsed(CreateRequest, {**chosen, "labels": _labels(form), "wait": 0}, _WRONG)
        try:
            made = await creation.create(account_caller_of(request), wish, None, request.is_disconnected)
        except ApiError as error:
            if error.code == Code.OVER_TEMPLATE and wish.ttl:
                shorter = "The template does not allow so long a life. Choose a shorter one."
                raise forms.FormError({"ttl": shorter}, error.code) from None
            if field := _TO_BLAME.get(error.code):
                raise forms.FormError({field: error.message}, error.code) from None
            raise
        return snippets.for_a_workspace(made.name, made.url, made.key)

    @actions.post(f"{ACCOUNT}/workspaces/{{action}}")
    async def act_on_workspaces(request: Request, action: Action, body: BulkRequest) -> Outcome:
        return await bulk.act(account_caller_of(request), action, body)

    return [pages, actions]


def _labels(form: dict[str, Any]) -> dict[str, str]:
    pairs = [each.partition("=") for each in str(form.get("labels", "")).split(",") if each.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise forms.FormError({"labels": "Write each label as key=value, with commas between."})
    return {key.strip(): value.strip() for key, _, value in pairs}
