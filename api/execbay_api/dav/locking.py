"""LOCK and UNLOCK."""

import re
import time
import uuid
from collections.abc import AsyncIterator

from fastapi import Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.dav import documents
from execbay_api.dav.documents import dav, node
from execbay_api.dav.exchange import Exchange
from execbay_api.dav.locks import OWNER_BYTES, Lock
from execbay_api.features.files.models import Attributes, Conditions

_LONGEST_SECONDS = 3600


async def lock(exchange: Exchange) -> Response:
    body = await exchange.body()
    await exchange.check_if()
    asked = re.search(r"second-([0-9]{1,10})", exchange.request.headers.get("timeout", ""), re.IGNORECASE)
    ends_at = time.time() + min(int(asked[1]) if asked else _LONGEST_SECONDS, _LONGEST_SECONDS)
    return await (_take(exchange, body, ends_at) if body else _refresh(exchange, ends_at))


async def unlock(exchange: Exchange) -> Response:
    token = exchange.request.headers.get("lock-token", "").strip().strip("<>")
    if not token:
        raise ApiError(Code.INVALID_HEADER, "Lock-Token: missing.")

    def release(locks: list[Lock]) -> list[Lock]:
        found = next((each for each in locks if each.token == token and each.covers(exchange.path)), None)
        if found is None:
            raise ApiError(Code.NO_SUCH_LOCK, "No lock with that token is on this path.")
        if found.identity != exchange.caller.identity:
            raise ApiError(Code.FORBIDDEN, "Another credential took this lock.")
        return [each for each in locks if each is not found]

    await exchange.lock_table.update(exchange.caller, release)
    return Response(status_code=204)


async def _take(exchange: Exchange, body: bytes, ends_at: float) -> Response:
    info, caller, path = (
        documents.parse(body, "lockinfo"),
        exchange.caller,
        exchange.path,
    )
    owner = documents.serialize(node("prop", *info.findall(dav("owner"))))
    if len(owner) > OWNER_BYTES:
        raise ApiError(Code.INVALID_XML, f"A lock's owner may take {OWNER_BYTES} bytes.")
    new = Lock(
        token=uuid.uuid4().urn,
        root=path.url,
        deep=exchange.depth("0", "infinity") == "infinity",
        shared=info.find(f"{dav('lockscope')}/{dav('shared')}") is not None,
        identity=caller.identity,
        owner=owner.decode(),
        ends_at=ends_at,
    )
    # Locking a name that is not there makes an empty file, which is how Finder starts every upload.
    if missing := await exchange.files.find(caller, path) is None:
        await exchange.require_parent(path)
        exchange.require_removable(path)
        await exchange.transfers.upload(
            caller, path, _nothing(), 0, Conditions(if_none_match=["*"]), Attributes()
        )

    def add(locks: list[Lock]) -> list[Lock]:
        if any(new.conflicts_with(each) for each in locks):
            raise ApiError(Code.LOCKED, f"{str(path)!r}, or something in it, is already locked.")
        return [*locks, new]

    await exchange.lock_table.update(caller, add)
    return _granted(exchange, [new], 201 if missing else 200, {"Lock-Token": f"<{new.token}>"})


async def _refresh(exchange: Exchange, ends_at: float) -> Response:
    renewed = {
        each.token: each.model_copy(update={"ends_at": ends_at})
        for each in exchange.locks
        if each.token in exchange.held and each.covers(exchange.path)
    }
    if not renewed:
        raise ApiError(Code.PRECONDITION_FAILED, "To refresh a lock, name its token in the If header.")
    await exchange.lock_table.update(
        exchange.caller, lambda locks: [renewed.get(each.token, each) for each in locks]
    )
    return _granted(exchange, list(renewed.values()), 200, {})


def _granted(exchange: Exchange, locks: list[Lock], status: int, headers: dict[str, str]) -> Response:
    document = documents.serialize(node("prop", documents.lock_discovery(locks, exchange.root_url)))
    return Response(documents.DECLARATION + document, status, headers, documents.CONTENT_TYPE)


async def _nothing() -> AsyncIterator[bytes]:
    yield b""
