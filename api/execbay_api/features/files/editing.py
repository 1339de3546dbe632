"""Replacing exact text in a file. Every other byte stays, and nobody else's change is overwritten."""

import asyncio
import random
from collections.abc import AsyncIterator
from typing import Annotated

from pydantic import Field

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import RequestBody
from execbay_api.features.files.models import Attributes, Conditions, Entry
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.reading import Reader
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_executor.protocol.limits import MIB

EDIT_BYTES = 4 * MIB

# Agents send several edits of one file at once, and in each round one of them wins.
_ATTEMPTS = 20
_LONGEST_PAUSE_SECONDS = 0.1


class EditRequest(RequestBody):
    path: str
    """Relative to /workspace."""
    old_text: Annotated[str, Field(min_length=1)]
    """The exact text to replace, with its indentation. It must occur once, unless replace_all is set."""
    new_text: str
    """What takes its place. Empty text deletes it."""
    replace_all: bool = False
    """Replaces every occurrence."""


class Edited(Entry):
    replacements: int


async def edit(files: Files, transfers: Transfers, caller: Caller, wish: EditRequest) -> Edited:
    for _ in range(_ATTEMPTS):
        try:
            return await _attempt(files, transfers, caller.current(), wish)
        except ApiError as error:
            if error.code not in (Code.PRECONDITION_FAILED, Code.FILE_CHANGED):
                raise
        await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
    raise ApiError(Code.FILE_CHANGED, "The file keeps changing, so it was not edited. Try again.")


async def _attempt(files: Files, transfers: Transfers, caller: Caller, wish: EditRequest) -> Edited:
    path = FilePath.from_text(wish.path)
    reader = await Reader.open(files, transfers, caller, path)
    _require_small(reader.stat.size)
    data, count = replace(await reader.read(0, reader.stat.size), wish)

    async def body() -> AsyncIterator[bytes]:
        yield data

    unchanged = Conditions(if_match=[reader.stat.etag])
    stat = await transfers.upload(caller, path, body(), len(data), unchanged, Attributes())
    return Edited(**dict(Entry.of(path, stat)), replacements=count)


def replace(data: bytes, wish: EditRequest) -> tuple[bytes, int]:
    """The new content, and the number of replacements."""
    _require_text(data)
    old, new = wish.old_text.encode(), wish.new_text.encode()
    # Models write LF, whatever the file has.
    if (crlfs := data.count(b"\r\n")) and (crlfs == data.count(b"\n") or old not in data):
        old, new = _with_crlf(old), _with_crlf(new)
    if (first := data.find(old)) < 0:
        raise ApiError(
            Code.TEXT_NOT_FOUND, "old_text is not in the file. Read it again, and mind spaces and tabs."
        )
    count = data.count(old)
    if not wish.replace_all and (second := data.find(old, first + 1)) >= 0:
        lines = [data.count(b"\n", 0, position) + 1 for position in (first, second)]
        raise ApiError(
            Code.TEXT_AMBIGUOUS,
            f"old_text occurs {max(count, 2)} times, first in lines {lines[0]} and {lines[1]}. "
            "Add the text around the one that you mean, or set replace_all.",
        )
    _require_small(len(data) + count * (len(new) - len(old)))
    return data.replace(old, new), count


def _with_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _require_text(data: bytes) -> None:
    try:
        if "\0" not in data.decode():
            return
    except UnicodeDecodeError:
        pass
    raise ApiError(Code.NOT_TEXT, "The file is not UTF-8 text. Change it with a command, or write it whole.")


def _require_small(size: int) -> None:
    if size > EDIT_BYTES:
        raise ApiError(
            Code.FILE_TOO_LARGE,
            f"A file may have {EDIT_BYTES // MIB} MiB before and after an edit. Change it with a command.",
        )
