"""PROPFIND and PROPPATCH."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Iterator
from xml.etree.ElementTree import Element

from fastapi import Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.dav import documents
from execbay_api.dav.documents import CONTENT_TYPE, MULTISTATUS_END, MULTISTATUS_START, dav, node
from execbay_api.dav.exchange import Exchange
from execbay_api.features.files.models import Space, Stat
from execbay_api.features.files.paths import FilePath
from execbay_api.web.file_headers import second_of
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.limits import PROPERTY_BYTES

# Writing XML holds the event loop, so a long listing is sent in pieces.
_ENTRIES_IN_A_PIECE = 50
_LAST_SECOND = 2**33


async def find(exchange: Exchange) -> Response:
    question = documents.parse_question(await exchange.body())
    depth = exchange.depth("0", "1", "infinity")
    stat = await exchange.stat()
    if depth == "infinity" and stat.type == "folder":
        raise ApiError(Code.FORBIDDEN, "Depth: a folder is listed one level at a time. Send 0 or 1.")
    await exchange.check_if()
    space = await _space(exchange) if documents.QUOTA_PROPERTIES.intersection(question.names or ()) else None

    def describe(path: FilePath, stat: Stat) -> bytes:
        locks = documents.lock_discovery(
            (each for each in exchange.locks if each.covers(path)), exchange.root_url
        )
        return documents.answer(question, exchange.href(path, stat), stat, locks, space)

    async def pieces() -> AsyncGenerator[bytes, None]:
        yield MULTISTATUS_START + describe(exchange.path, stat)
        if depth == "1" and stat.type == "folder":
            async for page in exchange.files.list_all(exchange.caller, exchange.path):
                # What can't be downloaded would only fail a sync.
                page = [each for each in page if each.type in ("file", "folder")]
                for start in range(0, len(page), _ENTRIES_IN_A_PIECE):
                    piece = page[start : start + _ENTRIES_IN_A_PIECE]
                    yield b"".join(describe(exchange.path / each.name, each) for each in piece)
                    await asyncio.sleep(0)
        yield MULTISTATUS_END

    return Streamed(contextlib.aclosing(pieces()), 207, {"Content-Type": CONTENT_TYPE})


async def patch(exchange: Exchange) -> Response:
    update = documents.parse(await exchange.body(), "propertyupdate")
    stat = await exchange.stat()
    await exchange.check_if()
    exchange.require_unlocked(exchange.path)
    properties = documents.stored_properties(stat.properties)
    touched: dict[str, Element] = {}
    for instruction in update:
        for element in instruction.iterfind(f"{dav('prop')}/*"):
            touched[element.tag], element.tail = Element(element.tag), None
            if instruction.tag == dav("set"):
                properties[element.tag] = element
            elif instruction.tag == dav("remove"):
                properties.pop(element.tag, None)
    stored = documents.serialize(node("prop", *properties.values()))
    dated = properties.get(documents.WINDOWS_MODIFIED) if documents.WINDOWS_MODIFIED in touched else None
    modified = None if dated is None else second_of(dated.text or "")
    # It is all or nothing.
    if protected := [touched.pop(name) for name in documents.LIVE_PROPERTIES & touched.keys()]:
        outcome = {403: protected, 424: list(touched.values())}
    elif dated is not None and (modified is None or not 0 <= modified < _LAST_SECOND):
        outcome = {409: [touched.pop(dated.tag)], 424: list(touched.values())}
    elif len(stored) > PROPERTY_BYTES:
        outcome = {507: list(touched.values())}
    else:
        await _store(exchange, stored, modified, all(name.startswith(documents.WINDOWS) for name in touched))
        outcome = {200: list(touched.values())}
    reply = documents.response(exchange.href(exchange.path, stat), outcome)
    return Response(MULTISTATUS_START + reply + MULTISTATUS_END, 207, media_type=CONTENT_TYPE)


async def _store(exchange: Exchange, stored: bytes, modified: int | None, only_windows: bool) -> None:
    files = exchange.files
    try:
        await files.set_properties(exchange.caller, exchange.path, stored)
    except ApiError as error:
        # Windows sends these with every copy, which must also work on a volume without attributes.
        if not (only_windows and error.code == Code.FILE_ERROR):
            raise
    if modified is not None:
        with _unless_too_old():
            await files.set_modified(exchange.caller, exchange.path, modified)


async def _space(exchange: Exchange) -> Space | None:
    with _unless_too_old():
        return await exchange.files.space(exchange.caller)
    return None


@contextlib.contextmanager
def _unless_too_old() -> Iterator[None]:
    """An older supervisor goes without."""
    try:
        yield
    except ApiError as error:
        if error.code != Code.RESTART_REQUIRED:
            raise
