"""PROPFIND and PROPPATCH."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from xml.etree.ElementTree import Element

from fastapi import Response

from execbay_api.dav import documents
from execbay_api.dav.documents import CONTENT_TYPE, MULTISTATUS_END, MULTISTATUS_START, dav, node
from execbay_api.dav.exchange import Exchange
from execbay_api.errors import ApiError
from execbay_api.files.models import Stat
from execbay_api.files.paths import FilePath
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.limits import PROPERTY_BYTES

# Writing XML holds the event loop, so a long listing is sent in pieces.
_ENTRIES_IN_A_PIECE = 50


async def find(exchange: Exchange) -> Response:
    question = documents.parse_question(await exchange.body())
    depth = exchange.depth("0", "1", "infinity")
    stat = await exchange.stat()
    if depth == "infinity" and stat.type == "folder":
        raise ApiError("forbidden", "Depth: a folder is listed one level at a time. Send 0 or 1.")
    await exchange.check_if()

    def describe(path: FilePath, stat: Stat) -> bytes:
        locks = documents.lock_discovery(
            (each for each in exchange.locks if each.covers(path)), exchange.root_url
        )
        return documents.answer(question, exchange.href(path, stat), stat, locks)

    async def pieces() -> AsyncGenerator[bytes, None]:
        yield MULTISTATUS_START + describe(exchange.path, stat)
        if depth == "1" and stat.type == "folder":
            async for page in exchange.services.files.list_all(exchange.caller, exchange.path):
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
    # It is all or nothing.
    if protected := [touched.pop(name) for name in documents.LIVE_PROPERTIES & touched.keys()]:
        outcome = {403: protected, 424: list(touched.values())}
    elif len(stored) > PROPERTY_BYTES:
        outcome = {507: list(touched.values())}
    else:
        await exchange.services.files.set_properties(exchange.caller, exchange.path, stored)
        outcome = {200: list(touched.values())}
    reply = documents.response(exchange.href(exchange.path, stat), outcome)
    return Response(MULTISTATUS_START + reply + MULTISTATUS_END, 207, media_type=CONTENT_TYPE)
