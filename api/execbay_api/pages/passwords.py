"""The pages that change a password: an account's, and each of a workspace's two."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from execbay_api.auth.cookies import csrf_token
from execbay_api.auth.passwords import TITLES
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.features.people.passwords import PasswordChanges, needs_present
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed, base_path
from execbay_api.web.failures import no_such_route
from execbay_api.web.sign_in import SignIn, client_of
from execbay_crds.passwords import LONGEST, SHORTEST, Role

_PATHS: dict[Role, str] = {"agent": "/api/browser/password", "owner": "/console/password"}


def router(sign_in: SignIn, changes: PasswordChanges) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    async def for_account(request: Request, form: Mapping[str, str]) -> Response:
        person = await sign_in.person(request, form.get("token"))
        namespace, _, name = request.query_params.get("account", "").partition("/")
        account_ref = (
            AccountRef(namespace, name) if name or not person.memberships else person.memberships[0].ref
        )
        owner = await sign_in.member(request, account_ref, form.get("token"))
        owner.require_owner()
        error = cookie = None
        if request.method == "POST":
            try:
                hashed = await changes.of_account(owner, *_given(form), client_of(request))
                if person.record.password:
                    proof = sign_in.members.proof_of(owner.account, hashed)
                    cookie = await sign_in.members.issue(person.name, proof, sessions.browser_of(request))
            except ApiError as refusal:
                error = refusal
        page = _page(
            request,
            error,
            cookie,
            title="account's password",
            name=account_ref.name,
            user=account_ref.name,
            obstacle=changes.obstacle(owner.account),
            needs_present=True,
            back=f"/console/accounts/{'/'.join(account_ref)}",
        )
        if cookie:
            sign_in.jar.put(request, page, "session", cookie)
        return page

    async def for_workspace(request: Request, role: Role, form: Mapping[str, str]) -> Response:
        caller = await sessions.signed_in(sign_in, request, role, form.get("token"))
        if caller is None:
            return sessions.sign_in_page(request, role)
        error = cookie = None
        if request.method == "POST":
            try:
                hashed = await changes.of_workspace(caller, role, *_given(form), client_of(request))
                if needs_present(caller):
                    renewed = sign_in.admit(
                        request, sign_in.passwords.principal(caller.workspace_ref, role, hashed)
                    )
                    cookie = await sign_in.cookies.issue(renewed, sessions.browser_of(request))
            except ApiError as refusal:
                error = refusal
        other: Role = "agent" if role == "owner" else "owner"
        page = _page(
            request,
            error,
            cookie,
            title=TITLES[role],
            name=caller.workspace_ref.name,
            user=role,
            obstacle=changes.obstacle(caller.workspace),
            needs_present=needs_present(caller),
            back=base_path(request) + sessions.HOMES[role],
            other=None if needs_present(caller) else (base_path(request) + _PATHS[other], TITLES[other]),
        )
        if cookie:
            sign_in.jar.put(request, page, role, cookie)
        return page

    @routes.api_route(_PATHS["owner"], methods=["GET", "POST"])
    async def change_owners_password(request: Request) -> Response:
        form = await sessions.read_form(request)
        if addressed(request):
            return await for_workspace(request, "owner", form)
        try:
            return await for_account(request, form)
        except ApiError as error:
            if error.code != Code.UNAUTHORIZED:
                raise
            return sessions.to_sign_in(request)

    @routes.api_route(_PATHS["agent"], methods=["GET", "POST"])
    async def change_workspace_password(request: Request) -> Response:
        if addressed(request) is None:
            raise no_such_route()
        return await for_workspace(request, "agent", await sessions.read_form(request))

    return routes


def _given(form: Mapping[str, str]) -> tuple[str, str]:
    if form.get("new") != form.get("again"):
        raise ApiError(Code.INVALID_REQUEST, "The two new passwords differ. Nothing was changed.")
    return form.get("present", ""), form.get("new", "")


def _page(request: Request, error: ApiError | None, new_cookie: str | None, **values: object) -> Response:
    return render(
        request,
        "password.html",
        error,
        token=csrf_token(new_cookie) if new_cookie else sessions.page_token(request),
        is_done=request.method == "POST" and error is None,
        shortest=SHORTEST,
        longest=LONGEST,
        **values,
    )
