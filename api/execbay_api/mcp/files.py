"""Files as tool calls, whose arguments and results are JSON."""

import base64
import codecs
from collections.abc import AsyncIterator
from typing import Literal

from execbay_api.auth.caller import Caller
from execbay_api.errors import ApiError
from execbay_api.fields import ReplyBody
from execbay_api.files.models import Attributes, Conditions, Entry
from execbay_api.files.paths import FilePath
from execbay_api.mcp.arguments import FileRead, FileWrite
from execbay_api.services import Services
from execbay_executor.protocol.limits import INLINE_BYTES


class Content(ReplyBody):
    content: str
    encoding: Literal["utf-8", "base64"]
    size: int
    next_offset: int | None


async def read(services: Services, caller: Caller, wish: FileRead) -> Content:
    path = FilePath.from_text(wish.path)
    stat, whole = await services.files.read(caller, path, content=True)
    if stat.type != "file":
        raise ApiError("is_a_folder", f"{wish.path!r} is a folder. file_list lists it.")
    part = range(min(wish.offset, stat.size), min(wish.offset + INLINE_BYTES, stat.size))
    if whole is not None:
        data = whole[part.start : part.stop]
    else:
        async with services.transfers.download(caller, path, stat, part) as chunks:
            data = b"".join([chunk async for chunk in chunks])
    encoding: Literal["utf-8", "base64"] = "utf-8"
    try:
        # A character that the page's end has cut is left for the next.
        text, length = codecs.utf_8_decode(data, "strict", part.stop == stat.size)
    except UnicodeDecodeError:
        text, length, encoding = base64.b64encode(data).decode(), len(data), "base64"
    end = part.start + length
    return Content(
        content=text, encoding=encoding, size=stat.size, next_offset=end if end < stat.size else None
    )


async def write(services: Services, caller: Caller, wish: FileWrite) -> Entry:
    try:
        data = (
            base64.b64decode("".join(wish.content.split()), validate=True)
            if wish.encoding == "base64"
            else wish.content.encode()
        )
    except ValueError:
        raise ApiError("invalid_request", f"content: is not valid {wish.encoding}.") from None

    async def body() -> AsyncIterator[bytes]:
        yield data

    path = FilePath.from_text(wish.path)
    return Entry.of(
        path, await services.transfers.upload(caller, path, body(), len(data), Conditions(), Attributes())
    )
