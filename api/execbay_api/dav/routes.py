from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.dav import locking, properties
from execbay_api.dav.exchange import Exchange
from execbay_api.dav.locks import Locks
from execbay_api.features.files.models import Attributes, Conditions
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web.bodies import has_body
from execbay_api.web.file_headers import conditions_of
from execbay_api.web.file_replies import receive_file, send_file
from execbay_api.web.sign_in import SignIn


async def _get(exchange: Exchange) -> Response:
    return await send_file(
        exchange.files, exchange.transfers, exchange.request, exchange.caller, exchange.path
    )


async def _put(exchange: Exchange) -> Response:
    await exchange.check_if()
    exchange.require_unlocked(exchange.path)
    if await exchange.files.find(exchange.caller, exchange.path) is None:
        await exchange.require_parent(exchange.path)
        exchange.require_removable(exchange.path)
    # WebDAV has no way to set a file's time. Sync clients use ownCloud's header for it.
    stamp = exchange.request.headers.get("x-oc-mtime", "").partition(".")[0]
    modified = int(stamp) if stamp.isdecimal() and len(stamp) <= 10 else None
    stat = await receive_file(
        exchange.transfers, exchange.request, exchange.caller, exchange.path, Attributes(modified)
    )
    headers = {"ETag": stat.etag, **({} if modified is None else {"X-OC-MTime": "accepted"})}
    return Response(status_code=201 if stat.created else 204, headers=headers)


async def _make_collection(exchange: Exchange) -> Response:
    if has_body(exchange.request):
        raise ApiError(Code.UNSUPPORTED_MEDIA_TYPE, "MKCOL takes no body.")
    if await exchange.files.find(exchange.caller, exchange.path):
        raise ApiError(Code.METHOD_NOT_ALLOWED, f"{str(exchange.path)!r} already exists.")
    await exchange.require_parent(exchange.path)
    await exchange.check_if()
    exchange.require_removable(exchange.path)
    await exchange.files.make_folder(exchange.caller, exchange.path, Conditions())
    return Response(status_code=201)


async def _delete(exchange: Exchange) -> Response:
    await exchange.check_if()
    exchange.require_removable(exchange.path)
    conditions = conditions_of(exchange.request.headers)
    recursive = exchange.request.headers.get("depth", "").strip() not in ("0", "1")
    await exchange.files.delete(exchange.caller, exchange.path, recursive, conditions)
    await exchange.drop_locks(exchange.path)
    return Response(status_code=204)


async def _copy_or_move(exchange: Exchange) -> Response:
    request, files, caller, source = exchange.request, exchange.files, exchange.caller, exchange.path
    target = exchange.path_of(request.headers.get("destination", ""), "Destination")
    if (flag := request.headers.get("overwrite", "T").strip().upper()) not in ("T", "F"):
        raise ApiError(Code.INVALID_HEADER, "Overwrite: must be T or F.")
    overwrite = flag == "T"
    if source.holds(target) or target.holds(source):
        raise ApiError(Code.FORBIDDEN, "The source and the destination are the same, or one holds the other.")
    await exchange.check_if()
    exchange.require_removable(target)
    await exchange.require_parent(target)
    try:
        if request.method == "COPY":
            stat = await files.copy(caller, source, target, overwrite, exchange.depth("0", "infinity") != "0")
        else:
            exchange.require_removable(source)
            stat = await files.move(
                caller, source, target, conditions_of(request.headers), overwrite, overwrite
            )
            await exchange.drop_locks(source)
    except ApiError as error:
        raise (
            ApiError(Code.PRECONDITION_FAILED, error.message) if error.code == Code.ALREADY_EXISTS else error
        ) from None
    return Response(status_code=201 if stat.created else 204)


_METHODS: dict[str, Callable[[Exchange], Awaitable[Response]]] = {
    "GET": _get,
    "HEAD": _get,
    "PUT": _put,
    "DELETE": _delete,
    "MKCOL": _make_collection,
    "COPY": _copy_or_move,
    "MOVE": _copy_or_move,
    "PROPFIND": properties.find,
    "PROPPATCH": properties.patch,
    "LOCK": locking.lock,
    "UNLOCK": locking.unlock,
}


def router(sign_in: SignIn, files: Files, transfers: Transfers) -> APIRouter:
    lock_table = Locks(files)
    routes = APIRouter(include_in_schema=False)

    @routes.api_route("/dav/{path:path}", methods=[*_METHODS, "OPTIONS"])
    # A plain GET of /dav is the download of a file with that name.
    @routes.api_route("/dav", methods=["OPTIONS", "PROPFIND"])
    async def serve(request: Request) -> Response:
        if request.method == "OPTIONS":
            return Response(
                headers={"DAV": "1, 2", "Allow": ", ".join([*_METHODS, "OPTIONS"]), "MS-Author-Via": "DAV"}
            )
        caller = await sign_in.agent(request)
        path = FilePath.from_url(request.path_params.get("path", ""))
        return await _METHODS[request.method](Exchange(request, files, transfers, lock_table, caller, path))

    return routes
