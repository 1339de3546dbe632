"""File operations that are one request and one reply."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypeVar

from pydantic import BaseModel

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError, bad_reply
from execbay_api.executors.calls import FAILURES, Connection, Exchange, Executors, explain
from execbay_api.features.files import ordering
from execbay_api.features.files.home import refuse_new_tilde
from execbay_api.features.files.models import (
    Attributes,
    Checksums,
    Conditions,
    JoinRequest,
    Order,
    OrderedPage,
    Space,
    Stat,
    StatPage,
)
from execbay_api.features.files.paths import FilePath
from execbay_executor.protocol.calls.files import (
    Checksum,
    Copy,
    Delete,
    Describe,
    DescribeSpace,
    Join,
    ListFolder,
    MakeFolder,
    Move,
    PathCall,
    SetModified,
    SetProperties,
    TwoPathCall,
)
from execbay_executor.protocol.limits import INLINE_BYTES
from execbay_executor.protocol.requests import Call

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

PAGE_ENTRIES = 1000
# Copying or deleting a large folder takes a while.
_CHANGE_SECONDS = 600


class Files:
    def __init__(self, executors: Executors) -> None:
        self._executors = executors

    async def read(
        self, caller: Caller, path: FilePath, content: bool = False, properties: bool = False
    ) -> tuple[Stat, bytes | None]:
        """A file's or folder's description and, if that was asked for and it is small, its content."""
        call = Describe(path=path.wire, content=content, properties=properties)

        async def exchange(connection: Connection) -> tuple[Stat, bytes | None]:
            with await connection.stream.open(call) as channel:
                channel.close()
                stat = Stat.model_validate(await channel.receive_reply())
                data = await channel.receive_block(INLINE_BYTES)
                return stat, data if len(data) == stat.size else None

        try:
            return await self._repeatable(caller, exchange)
        except ApiError as error:
            if error.code == Code.NOT_A_FOLDER:
                raise ApiError(
                    Code.FILE_NOT_FOUND, f"{str(path)!r} does not exist: {error.message}"
                ) from None
            raise

    async def find(self, caller: Caller, path: FilePath, properties: bool = False) -> Stat | None:
        try:
            return (await self.read(caller, path, properties=properties))[0]
        except ApiError as error:
            if error.code != Code.FILE_NOT_FOUND:
                raise
            return None

    async def list_page(
        self,
        caller: Caller,
        path: FilePath,
        after: bytes = b"",
        limit: int = PAGE_ENTRIES,
        properties: bool = False,
    ) -> StatPage:
        call = ListFolder(path=path.wire, after=after.hex(), limit=limit, properties=properties)

        async def exchange(connection: Connection) -> StatPage:
            return StatPage.model_validate(await connection.stream.call(call))

        return await self._repeatable(caller, exchange)

    async def list_in_order(
        self, caller: Caller, path: FilePath, order: Order, after: bytes, limit: int
    ) -> OrderedPage:
        return await self._repeatable(
            caller, lambda connection: ordering.page(connection.stream, path, order, after, limit)
        )

    async def await_volume(self, caller: Caller, seconds: float) -> bool:
        """Whether a pod has the files within that time. If none does, one is on its way."""

        async def connected(_: Connection) -> bool:
            return True

        with contextlib.suppress(TimeoutError, StartingError):
            async with asyncio.timeout(seconds):
                return await self._repeatable(caller, connected)
        return False

    async def list_all(self, caller: Caller, path: FilePath) -> AsyncIterator[list[Stat]]:
        after: bytes | None = b""
        while after is not None:
            page = await self.list_page(caller.current(), path, after, properties=True)
            yield page.entries
            after = page.next

    async def checksums(self, caller: Caller, folder: FilePath, members: list[FilePath]) -> Checksums:
        call = Checksum(path=folder.wire, members=[each.wire for each in members])

        async def exchange(connection: Connection) -> Checksums:
            return Checksums.model_validate(await connection.stream.call(call))

        if len((found := await self._repeatable(caller, exchange)).sha256) != len(members):
            raise bad_reply("a wrong number of checksums")
        return found

    async def space(self, caller: Caller) -> Space:
        async def exchange(connection: Connection) -> Space:
            return Space.model_validate(await connection.stream.call(DescribeSpace()))

        return await self._repeatable(caller, exchange)

    async def make_folder(self, caller: Caller, path: FilePath, conditions: Conditions) -> Stat:
        await refuse_new_tilde(self._executors, caller, path)
        return await self.change(caller, MakeFolder(path=path.wire, **conditions.wire), Stat)

    async def delete(self, caller: Caller, path: FilePath, recursive: bool, conditions: Conditions) -> Stat:
        call = Delete(path=path.wire, recursive=recursive, **conditions.wire)
        return await self.change(caller, call, Stat)

    async def move(
        self,
        caller: Caller,
        path: FilePath,
        to: FilePath,
        conditions: Conditions,
        overwrite: bool,
        overwrite_folder: bool = False,
    ) -> Stat:
        await refuse_new_tilde(self._executors, caller, to)
        call = Move(
            path=path.wire,
            to=to.wire,
            overwrite=overwrite,
            recursive_overwrite=overwrite_folder,
            **conditions.wire,
        )
        return await self.change(caller, call, Stat)

    async def copy(
        self, caller: Caller, path: FilePath, to: FilePath, overwrite: bool, recursive: bool
    ) -> Stat:
        call = Copy(
            path=path.wire,
            to=to.wire,
            overwrite=overwrite,
            recursive_overwrite=overwrite,
            recursive=recursive,
        )
        return await self.change(caller, call, Stat)

    async def join(self, caller: Caller, path: FilePath, wish: JoinRequest, conditions: Conditions) -> Stat:
        await refuse_new_tilde(self._executors, caller, path)
        parts = [FilePath.from_text(part).wire for part in wish.parts]
        call = Join(
            path=path.wire, parts=parts, **Attributes(wish.modified, wish.mode).wire, **conditions.wire
        )
        return await self.change(caller, call, Stat)

    async def set_properties(self, caller: Caller, path: FilePath, properties: bytes) -> None:
        await self.change(caller, SetProperties(path=path.wire, properties=properties.hex()), Stat)

    async def set_modified(self, caller: Caller, path: FilePath, second: int) -> None:
        await self.change(caller, SetModified(path=path.wire, modified=second), Stat)

    async def change(self, caller: Caller, call: Call, reply: type[M]) -> M:
        """Never repeated: after a broken stream, only the caller can tell whether it should be."""
        with _audited(caller, call):
            caller.require("files")
            try:
                async with (
                    self._executors.holding_files(caller) as connection,
                    asyncio.timeout(_CHANGE_SECONDS),
                ):
                    return reply.model_validate(await connection.stream.call(call))
            except FAILURES as error:
                raise explain(error) from None

    async def _repeatable(self, caller: Caller, exchange: Exchange[T]) -> T:
        caller.require("files")
        return await self._executors.call_for_files(caller, exchange)


def _audited(caller: Caller, call: Call) -> contextlib.AbstractContextManager[object]:
    if not isinstance(call, PathCall):
        return contextlib.nullcontext()
    paths = {"path": call.path} | ({"to": call.to} if isinstance(call, TwoPathCall) else {})
    return audit.recording(
        caller, call.kind, **{name: str(FilePath.from_wire(path)) for name, path in paths.items()}
    )
