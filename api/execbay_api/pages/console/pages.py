from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn


async def owner_page(
    sign_in: SignIn, request: Request, template: str, values: Callable[[Caller], Awaitable[dict[str, Any]]]
) -> Response:
    """Anyone but the owner gets the form to sign in."""
    if addressed(request) is None:
        return sessions.choose_workspace(request, "owner")
    try:
        caller = await sign_in.owner(request)
    except ApiError as error:
        tried = "authorization" in request.headers or error.code != Code.UNAUTHORIZED
        return sessions.sign_in_page(request, "owner", error if tried else None)
    return render(request, template, token=sessions.page_token(request, "owner"), **await values(caller))
