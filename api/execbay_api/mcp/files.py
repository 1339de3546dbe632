"""Files as tool calls, whose arguments and results are JSON."""

import base64
import codecs
import re
from collections.abc import AsyncIterator

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import IsOver
from execbay_api.features.files.models import Attributes, Conditions, Entry, Listing
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.reading import Position, Reader, length_of_lines
from execbay_api.features.files.searching import Found, Matches
from execbay_api.mcp.arguments import FileList, FileRead, FileWrite
from execbay_api.mcp.features import Features
from execbay_api.mcp.replies import Fields, Image, Reply, longest, reading_on
from execbay_executor.protocol.limits import MIB

# As Base64, this is within what models' providers take for one image.
IMAGE_BYTES = 3 * MIB

_IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a.*?\0", re.DOTALL),
    "image/webp": re.compile(rb"RIFF...\0WEBP", re.DOTALL),
}
_CHARACTER_BYTES = 4


async def read(features: Features, caller: Caller, wish: FileRead, most: int, is_over: IsOver) -> Reply:
    reader = await Reader.open(features.files, features.transfers, caller, FilePath.from_text(wish.path))
    start = Position(min(wish.offset, reader.stat.size), 1)
    if wish.start_line or wish.end_line:
        start = await reader.seek(wish.start_line or 1, wish.offset, is_over)
    data = await reader.read(start.offset, most)
    page = _page(data, start, reader.stat.size, wish, most)
    mime_type = next((name for name, mark in _IMAGES.items() if mark.match(data)), None)
    if start.offset or mime_type is None:
        return Reply(page)
    facts = {"size": reader.stat.size, "mime_type": mime_type}
    if reader.stat.size > IMAGE_BYTES:
        facts["message"] = f"An image over {IMAGE_BYTES // MIB} MiB is not shown. Make a smaller copy."
        return Reply(page | facts, facts)
    return Reply(page | facts, facts, Image(await reader.read(0, IMAGE_BYTES), mime_type))


def _page(data: bytes, start: Position, size: int, wish: FileRead, most: int) -> Fields:
    by_lines, is_rest = bool(wish.start_line or wish.end_line), start.offset + len(data) == size
    if wish.end_line and data.count(b"\n") >= (wanted := wish.end_line - start.line + 1):
        data, is_rest = data[: length_of_lines(data, wanted)], True
    is_text = _is_text(data, is_rest)

    def page(length: int) -> Fields:
        if is_text:
            # A character that the page's end has cut is left for the next.
            content, length = codecs.utf_8_decode(data[:length], "strict", False)
        else:
            content = base64.b64encode(data[:length]).decode()
        following = None if is_rest and length == len(data) else start.offset + length
        encoding = "utf-8" if is_text else "base64"
        fields: Fields = {"content": content, "encoding": encoding, "size": size, "next_offset": following}
        if by_lines and length:
            fields |= {"start_line": start.line, "end_line": start.line + data.count(b"\n", 0, length - 1)}
        elif by_lines and start.offset == size:
            fields["message"] = "The file ends before that line."
        return reading_on(fields, "file_read", "the same arguments and offset", following)

    length = longest(page, len(data), most, _CHARACTER_BYTES)
    if by_lines and length < len(data):
        length = data.rfind(b"\n", 0, length) + 1 or length
    return page(length)


def _is_text(data: bytes, is_whole: bool) -> bool:
    try:
        codecs.utf_8_decode(data, "strict", is_whole)
    except UnicodeDecodeError:
        return False
    return True


async def list_folder(features: Features, caller: Caller, wish: FileList, most: int) -> Reply:
    path = FilePath.from_text(wish.path)
    found = await features.files.list_page(caller, path, bytes.fromhex(wish.cursor))
    fields = Listing.of(path, found).model_dump(mode="json")

    def page(count: int) -> Fields:
        cursor = found.entries[count - 1].name.hex() if count < len(found.entries) else fields["next_cursor"]
        shorter = {**fields, "entries": fields["entries"][:count], "next_cursor": cursor}
        return reading_on(shorter, "file_list", "the same path and cursor", cursor)

    return Reply(page(longest(page, len(found.entries), most)))


def matches(found: Found, most: int) -> Reply:
    def page(count: int) -> Fields:
        fields = Matches.of(found.first(count)).model_dump(mode="json")
        return reading_on(fields, "file_search", "the same arguments and cursor", fields["next_cursor"])

    return Reply(page(longest(page, len(found.matches), most)))


async def write(features: Features, caller: Caller, wish: FileWrite) -> Entry:
    try:
        data = (
            base64.b64decode("".join(wish.content.split()), validate=True)
            if wish.encoding == "base64"
            else wish.content.encode()
        )
    except ValueError:
        raise ApiError(Code.INVALID_REQUEST, f"content: is not valid {wish.encoding}.") from None

    async def body() -> AsyncIterator[bytes]:
        yield data

    path = FilePath.from_text(wish.path)
    return Entry.of(
        path, await features.transfers.upload(caller, path, body(), len(data), Conditions(), Attributes())
    )
