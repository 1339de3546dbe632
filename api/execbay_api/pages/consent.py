"""OAuth's authorization endpoint: an owner signs in, sees who asks for what, and answers.

The client's request stays in the address from page to page, so nothing is stored before an owner agrees.
"""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.oauth.addresses import CONSENT_PATH
from execbay_api.features.oauth.consent import Consents
from execbay_api.features.oauth.errors import OAuthError
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed, base_path
from execbay_api.web.failures import no_such_route
from execbay_api.web.sign_in import SignIn
from execbay_crds.meta import is_label
from execbay_crds.workspace import base_url

_QUERY_BYTES = 6000
_CHOICE = "workspace"


def router(sign_in: SignIn, view: WorkspaceView, consents: Consents) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get(CONSENT_PATH)
    async def ask_for_consent(request: Request) -> Response:
        try:
            named = consents.workspace_asked_for(asked := _asked(request))
            if addressed(request) is None:
                chosen = named or _chosen(request)
                return _lead(base_url("", *chosen), asked) if chosen else await choose(request, asked)
            if (owner := await sessions.signed_in(sign_in, request, "owner")) is None:
                return _sign_in_page(request)
            question = await consents.question(owner, asked)
        except ApiError as error:
            # A Viewer may know the owner password too.
            return (_sign_in_page if error.code == Code.FORBIDDEN else _refusal)(request, error)
        token = sessions.page_token(request)
        page = render(request, "consent/question.html", question=question, owner=owner.name, token=token)
        # A browser holds every redirect after a form to this rule, and the client's may lead anywhere.
        policy = page.headers["content-security-policy"]
        page.headers["content-security-policy"] = policy.replace("form-action 'self'; ", "")
        return page

    @routes.post(CONSENT_PATH)
    async def answer_for_consent(request: Request) -> Response:
        try:
            sign_in.require_own_page(request)
            form = await sessions.read_form(request)
            owner = await sign_in.by_cookie(request, "owner", form.get("token", ""))
            question = await consents.question(owner, _asked(request))
            if form.get("answer") == "allow":
                url = await consents.allow(owner.current(), question, form)
            else:
                url = consents.deny(owner, question)
        except ApiError as error:
            is_signed_out = error.code == Code.UNAUTHORIZED and addressed(request)
            return _sign_in_page(request, error) if is_signed_out else _refusal(request, error)
        return RedirectResponse(url, 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})

    @routes.post(f"{CONSENT_PATH}/sign-in")
    async def sign_in_for_consent(request: Request) -> Response:
        if addressed(request) is None:
            raise no_such_route()
        try:
            password = sessions.password_in(sign_in, request, await sessions.read_form(request))
            owner = sign_in.admit(request, await sign_in.by_password(request, "owner", password))
            cookie = await sign_in.cookies.issue(owner, sessions.browser_of(request))
        except ApiError as error:
            return _sign_in_page(request, error)
        response = _lead(base_path(request), dict(request.query_params))
        sign_in.jar.put(request, response, "owner", cookie)
        return response

    async def choose(request: Request, asked: dict[str, str]) -> Response:
        """For a client that was given the endpoint at publicURL, which names no workspace."""
        try:
            person = await sign_in.person(request)
        except ApiError as error:
            if error.code != Code.UNAUTHORIZED:
                raise
            person = None
        owned = [each for each in (person.memberships if person else []) if each.role == "Owner"]
        is_mistyped = _CHOICE in request.query_params
        return render(
            request,
            "consent/choose.html",
            ApiError(Code.INVALID_REQUEST, "Write it as namespace/name.") if is_mistyped else None,
            asked=asked,
            person=person,
            accounts=[(each.ref, found) for each in owned if (found := view.workspaces_of(each.account))],
            for_members=f"{sessions.SIGN_IN}?{urlencode({'next': _address('', asked)})}",
        )

    return routes


def _asked(request: Request) -> dict[str, str]:
    query = request.query_params
    if len(request.scope["query_string"]) > _QUERY_BYTES:
        raise OAuthError("invalid_request", f"The request is longer than {_QUERY_BYTES} bytes.")
    if len(query) != len(query.multi_items()):
        raise OAuthError("invalid_request", "The request has a parameter twice.")
    return {name: value for name, value in query.items() if value and name != _CHOICE}


def _chosen(request: Request) -> WorkspaceRef | None:
    names = request.query_params.get(_CHOICE, "").strip().lower().split("/")
    return WorkspaceRef(*names) if len(names) == 2 and all(map(is_label, names)) else None


def _address(base: str, asked: dict[str, str]) -> str:
    return f"{base}{CONSENT_PATH}?{urlencode(asked)}"


def _lead(base: str, asked: dict[str, str]) -> Response:
    return RedirectResponse(_address(base, asked), 303, {"Cache-Control": "no-store"})


def _sign_in_page(request: Request, error: ApiError | None = None) -> Response:
    query, for_members = urlencode(request.query_params), sessions.members_sign_in(request, CONSENT_PATH)
    return sessions.answer_to_a_member(request, "owner", CONSENT_PATH) or render(
        request, "consent/sign_in.html", error, query=query, for_members=for_members
    )


def _refusal(request: Request, error: ApiError) -> Response:
    """Never a redirect: anyone can register any address, and would have us lead people there."""
    name = error.name if isinstance(error, OAuthError) else error.code
    return render(request, "consent/refusal.html", error, error_name=name)
