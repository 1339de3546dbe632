"""Where an account's members sign in: at the identity provider, or with the account's password."""

import contextlib

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.auth.oidc import ATTEMPT_SECONDS, Attempt, IdentityProvider
from execbay_api.auth.principal import unauthorized
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn, client_of
from execbay_crds import passwords
from execbay_crds.console_session import Claims, ProvenPassword
from execbay_crds.meta import is_label
from execbay_kube import logs

_HOME = "/console"
_LONGEST_NEXT = 8000
# With the rest of an attempt, it must fit in a cookie.
_LONGEST_KEPT = 2700
_NO_STORE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


def router(sign_in: SignIn, provider: IdentityProvider | None, namespaces: list[str]) -> APIRouter:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    usual_namespace = namespaces[0] if namespaces else "workspaces"

    def page(request: Request, wanted: str, error: ApiError | None = None, **given: str) -> Response:
        return render(
            request,
            "member_sign_in.html",
            error,
            next=wanted,
            by_password=sessions.by_password(wanted) if wanted.startswith("/w/") else None,
            public_url=sign_in.public_url.rstrip("/"),
            provider=provider.host if provider else None,
            account=given.get("account", "")[:130],
            namespace=given.get("namespace", usual_namespace)[:63],
            asks_namespace=len(namespaces) != 1,
            has_ended=given.get("has_ended", ""),
        )

    async def let_in(request: Request, who: str, proof: Claims | ProvenPassword, wanted: str) -> Response:
        cookie = await sign_in.members.issue(who, proof, sessions.browser_of(request))
        # The browser is about to forget its earlier cookie, which could then never be signed out.
        if earlier := sign_in.jar.get(request, "session"):
            with contextlib.suppress(ApiError):
                await sign_in.members.sign_out(await sign_in.members.authenticate(earlier))
        logs.audit("session.begin", who, "", "ok", client=client_of(request))
        response = RedirectResponse(wanted, 303, _NO_STORE)
        sign_in.jar.put(request, response, "session", cookie)
        return response

    @routes.get("/sign-in")
    async def show_sign_in(request: Request) -> Response:
        if addressed(request):
            return sessions.sign_in_page(request, "owner")
        has_ended = False
        if sign_in.jar.get(request, "session"):
            try:
                await sign_in.person(request)
            except ApiError as error:
                has_ended = error.code == Code.UNAUTHORIZED
        account = request.query_params.get("account", "")
        return page(request, _asked_for(request), account=account, has_ended="yes" * has_ended)

    @routes.post("/sign-in")
    async def begin_session(request: Request) -> Response:
        if addressed(request):
            return await sessions.begin(sign_in, request, "owner")
        form = await sessions.read_form(request)
        wanted, account = own_path(form.get("next", "")), form.get("account", "")
        namespace = form.get("namespace", usual_namespace)
        try:
            password = sessions.password_in(sign_in, request, form)
            account_ref = _account_named(account, namespace)
            proof = await sign_in.members.prove_password(account_ref, password, client_of(request))
            return await let_in(request, passwords.account_holder(account_ref.name), proof, wanted)
        except ApiError as error:
            return page(request, wanted, error, account=account, namespace=namespace)

    @routes.get("/sign-in/start")
    async def go_to_provider(request: Request) -> Response:
        wanted = _asked_for(request)
        try:
            url, attempt = await _required(provider).begin(
                wanted if len(wanted) <= _LONGEST_KEPT else _HOME, client_of(request)
            )
        except ApiError as error:
            return page(request, wanted, error)
        response = RedirectResponse(url, 303, _NO_STORE)
        sign_in.jar.put(request, response, "attempt", attempt.packed(), ATTEMPT_SECONDS)
        return response

    @routes.get("/sign-in/callback")
    async def return_from_provider(request: Request) -> Response:
        wanted = _HOME
        try:
            known = _required(provider)
            attempt = Attempt.resumed(
                sign_in.jar.get(request, "attempt"), request.query_params.get("state", "")
            )
            wanted = own_path(attempt.wanted)
            identified = await known.finish(attempt, request.query_params, client_of(request))
            response = await let_in(request, identified.name, sign_in.members.admit(identified), wanted)
        except ApiError as error:
            return page(request, wanted, error)
        sign_in.jar.drop(request, response, "attempt")
        return response

    @routes.post("/sign-out")
    async def end_session(request: Request) -> Response:
        return await sessions.end(sign_in, request, "owner")

    @routes.get("/sign-in/workspace")
    async def choose_workspace(request: Request) -> Response:
        return sessions.choose_workspace(request, "owner")

    return routes


def own_path(wanted: str) -> str:
    """Where a sign-in may lead: nowhere but to a path of ours."""
    is_plain = wanted.isascii() and wanted.isprintable() and "\\" not in wanted and " " not in wanted
    is_ours = wanted.startswith("/") and not wanted.startswith("//")
    return wanted if is_plain and is_ours and len(wanted) <= _LONGEST_NEXT else _HOME


def _asked_for(request: Request) -> str:
    return own_path(request.query_params.get("next", ""))


def _account_named(account: str, namespace: str) -> AccountRef:
    given_namespace, _, name = account.strip().lower().rpartition("/")
    account_ref = AccountRef(given_namespace or namespace.strip().lower(), name)
    if not all(map(is_label, account_ref)):
        raise unauthorized("An account's name has only letters, digits and dashes. It is no email address.")
    return account_ref


def _required(provider: IdentityProvider | None) -> IdentityProvider:
    if provider is None:
        raise ApiError(Code.NOT_FOUND, "Single sign-on is not set up here. Use the account's password.")
    return provider
