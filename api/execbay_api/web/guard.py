"""Routes that need a credential. It is checked before a byte of the body is read."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.core.errors import ErrorReply
from execbay_api.web.bodies import JSONRequest, has_body
from execbay_api.web.sign_in import SignIn, refuse_foreign_form

_CALLER = "execbay.caller"
_ERROR = {"model": ErrorReply, "description": "An error"}

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
# One of SignIn's methods.
Admit = Callable[[Request], Awaitable[Caller | AccountCaller]]


class _GuardedRoute(APIRoute):
    admit: Admit

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            return await self.serve(request, await self.admit(request), handle)

        return guarded

    async def serve(self, request: Request, caller: Caller | AccountCaller, handle: Handler) -> Response:
        if self.body_field and (has_body(request) or self.body_field.field_info.is_required()):
            request = await JSONRequest.read(request)
            # The body may have taken a long time to arrive.
            caller = caller.current()
        else:
            # No form can send JSON, so only the other routes need this.
            refuse_foreign_form(request)
        set_caller(request, caller)
        return await handle(request)


class _OwnerRoute(_GuardedRoute):
    async def serve(self, request: Request, caller: Caller | AccountCaller, handle: Handler) -> Response:
        assert isinstance(caller, Caller)
        with audit.recording(caller, "owner.action", route=self.name) as what:
            what.update(request.path_params)
            return await super().serve(request, caller, handle)


def guarded_router(admit: Admit, tag: str | None = None) -> APIRouter:
    """Without a tag, its routes are left out of the API's description."""
    return _router(_GuardedRoute, admit, tag)


def owner_router(sign_in: SignIn, tag: str | None = None, prefix: str = "") -> APIRouter:
    """Each call is in the audit trail."""
    return _router(_OwnerRoute, sign_in.owner, tag, prefix)


def set_caller(request: Request, caller: Caller | AccountCaller) -> None:
    request.scope[_CALLER] = caller


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope[_CALLER]
    return caller


def account_caller_of(request: Request) -> AccountCaller:
    caller: AccountCaller = request.scope[_CALLER]
    return caller


def any_caller_of(request: Request) -> Caller | AccountCaller:
    caller: Caller | AccountCaller = request.scope[_CALLER]
    return caller


def is_for_account(request: Request) -> bool:
    return isinstance(request.scope[_CALLER], AccountCaller)


def _router(kind: type[_GuardedRoute], admit: Admit, tag: str | None, prefix: str = "") -> APIRouter:
    # FastAPI makes the routes itself, so a class is the only way to hand them anything.
    route_class = type(kind.__name__, (kind,), {"admit": staticmethod(admit)})
    return APIRouter(
        prefix=prefix,
        route_class=route_class,
        tags=[tag] if tag else None,
        include_in_schema=tag is not None,
        responses={"4XX": _ERROR, "5XX": _ERROR},
    )
