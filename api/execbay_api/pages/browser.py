"""The file browser, at a workspace's base URL. Its script calls the ordinary file routes."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.paths import FilePath
from execbay_api.features.links.models import Link, LinkRequest
from execbay_api.pages import errors, file_previews, sessions
from execbay_api.pages.file_views import FileViews, Query, Values
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed, base_path
from execbay_api.web.file_replies import send_file
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn
from execbay_executor.protocol.limits import MIB


def routers(sign_in: SignIn, views: FileViews) -> list[APIRouter]:
    routes = APIRouter(include_in_schema=False)
    actions = guarded_router(sign_in.agent_or_browser)

    @routes.get("/")
    async def show_files(request: Request) -> Response:
        if addressed(request) is None:
            return sessions.choose_workspace(request, "agent")
        if (caller := await sessions.signed_in(sign_in, request, "agent")) is None:
            return sessions.sign_in_page(request, "agent")
        caller.require("files")
        query = Query.parse(request.scope["query_string"])
        if query.text("show") == "links":
            return _page(request, caller, "links.html", await views.shared(caller))
        return await _show_path(request, caller, views, query)

    @routes.post("/api/browser/sign-in")
    async def begin_session(request: Request) -> Response:
        return await sessions.begin(sign_in, request, "agent")

    @routes.post("/api/browser/sign-out")
    async def end_session(request: Request) -> Response:
        return await sessions.end(sign_in, request, "agent")

    @actions.get("/api/browser/image/{path:path}")
    async def show_image(request: Request, path: str) -> Response:
        """It stays a sandboxed attachment: an img element shows that, and runs and loads nothing in it."""
        image = FilePath.from_url(path)
        if (media_type := file_previews.image_type(image)) is None:
            raise ApiError(Code.UNSUPPORTED_MEDIA_TYPE, "That is not the name of an image.")
        caller = caller_of(request)
        if (await views.files.read(caller, image))[0].size > file_previews.IMAGE_BYTES:
            most = file_previews.IMAGE_BYTES // MIB
            raise ApiError(Code.FILE_TOO_LARGE, f"An image is shown up to {most} MiB. Download it instead.")
        response = await send_file(views.files, views.transfers, request, caller, image)
        response.headers["Content-Type"] = media_type
        # A preview's page is of the same site, so the cookie would go with its images.
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        return response

    @actions.post("/api/browser/share")
    async def share(request: Request, body: LinkRequest) -> Link:
        return await views.links.create(caller_of(request), body)

    @actions.delete("/api/browser/share/{id}")
    async def unshare(request: Request, id: str) -> Link:
        return await views.links.revoke(caller_of(request), id)

    return [routes, actions]


async def _show_path(request: Request, caller: Caller, views: FileViews, query: Query) -> Response:
    path, base = query.path, base_path(request)
    template, values, status = "waking.html", Values(), 200
    try:
        if await views.is_awake(caller):
            if "view" not in query.fields:
                template, values = "folder.html", await views.folder(caller, query)
            elif found := await views.file(caller, query, base):
                template, values = "file.html", found
            else:
                return RedirectResponse(f"{base}/?path={path.url}", 303)
    except ApiError as error:
        if error.status == 401:
            raise
        template, status = "no_files.html", error.status
        values = {"refusal": error, "words": errors.words_for(error)}
    trail = [FilePath(path.names[: depth + 1]) for depth in range(len(path.names))]
    values |= {"query": query, "path": path, "trail": trail, **views.standing(caller)}
    response = _page(request, caller, template, values)
    response.status_code = status
    return response


def _page(request: Request, caller: Caller, template: str, values: Values) -> Response:
    return render(
        request,
        f"files/{template}",
        token=sessions.page_token(request),
        visitor=caller,
        **values,
    )
