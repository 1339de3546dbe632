"""Parts of one version of a file, by bytes or by lines."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Stat
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_executor.protocol.limits import MIB

_WINDOW_BYTES = 2 * MIB


class Position(NamedTuple):
    offset: int
    line: int


@dataclass
class Reader:
    stat: Stat
    _read: Callable[[range], Awaitable[bytes]]

    @classmethod
    async def open(cls, files: Files, transfers: Transfers, caller: Caller, path: FilePath) -> Self:
        stat, whole = await files.read(caller, path, content=True)
        if stat.type != "file":
            raise ApiError(Code.IS_A_FOLDER, f"{str(path) or '/workspace'!r} is a folder, not a file.")

        async def read(part: range) -> bytes:
            if whole is not None:
                return whole[part.start : part.stop]
            async with transfers.download(caller, path, stat, part) as chunks:
                return b"".join([chunk async for chunk in chunks])

        return cls(stat, read)

    async def read(self, offset: int, most: int) -> bytes:
        part = range(offset, min(offset + most, self.stat.size))
        return await self._read(part) if part else b""

    async def seek(self, line: int, offset: int, is_over: Callable[[], Awaitable[bool]]) -> Position:
        """The line's start or the offset, whichever is later; or the file's end. It holds only a window."""
        at = Position(0, 1)
        while (at.line < line or at.offset < offset) and (data := await self.read(at.offset, _WINDOW_BYTES)):
            length = min(len(data), max(length_of_lines(data, line - at.line), offset - at.offset))
            at = Position(at.offset + length, at.line + data.count(b"\n", 0, length))
            if length == len(data) and await is_over():
                raise ApiError(Code.EXECUTOR_UNREACHABLE, "The read was interrupted. Try again.")
        return at


def length_of_lines(data: bytes, count: int) -> int:
    """How many bytes the first `count` lines have."""
    if count > data.count(b"\n"):
        return len(data)
    length = 0
    for _ in range(count):
        length = data.index(b"\n", length) + 1
    return length
