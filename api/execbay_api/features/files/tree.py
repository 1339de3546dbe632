"""Any file or folder of the container. A command could reach them all, so these need `exec`."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncGenerator
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import FAILURES, BootOverError, Connection, Executors, explain
from execbay_api.features.commands import handles
from execbay_api.features.files.transfers import STALL_SECONDS, Chunks, Transfers
from execbay_executor.protocol.calls.tree import (
    CHANGES_IN_A_READ,
    LABEL_BYTES,
    TREE_ENTRIES,
    DescribeEntry,
    ListEntries,
    MakeFolders,
    MoveEntry,
    ReadFile,
    ReadWatcher,
    RemoveEntry,
    StartWatcher,
    StopWatcher,
    TreeCall,
    WatcherCall,
    WriteFile,
)
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.limits import MIB

M = TypeVar("M", bound=BaseModel)

_LABEL_NAME_BYTES = 246


class Located(BaseModel):
    path: str


class Entry(Located):
    # For a link, the kind of what it leads to.
    kind: Literal["file", "folder", "broken"]
    link: str | None
    size: Annotated[int, Field(ge=0, lt=2**63)]
    mode: Annotated[int, Field(ge=0, lt=2**16)]
    owner: str
    group: str
    modified_ns: int
    labels: dict[str, str]


class _Entries(BaseModel):
    entries: Annotated[list[Entry], Field(max_length=TREE_ENTRIES)]


class Change(BaseModel):
    kind: Literal["create", "write", "remove", "rename", "chmod"]
    # Relative to the watched folder.
    name: str
    entry: Entry | None = None


class Changes(BaseModel):
    changes: Annotated[list[Change], Field(max_length=CHANGES_IN_A_READ)]
    has_more: bool


class _Nothing(BaseModel):
    pass


class Tree:
    def __init__(self, executors: Executors, transfers: Transfers) -> None:
        self._executors = executors
        self._transfers = transfers

    def read(self, caller: Caller, call: ReadFile) -> contextlib.AbstractAsyncContextManager[Chunks]:
        return self._transfers.read_anywhere(caller, call)

    async def write(self, caller: Caller, call: WriteFile, body: Chunks) -> str:
        """Returns the absolute path. Nothing is replaced unless `body` ends properly."""
        caller.require("exec")
        size = sum(len((name + value).encode()) for name, value in call.labels.items())
        if size > LABEL_BYTES or any(len(name.encode()) > _LABEL_NAME_BYTES for name in call.labels):
            message = f"metadata: at most {LABEL_BYTES} bytes in all, and {_LABEL_NAME_BYTES} in a key."
            raise ApiError(Code.INVALID_REQUEST, message)
        whole, known_size = await _sized_if_small(body)
        return (await self._transfers.write_anywhere(caller, call, whole, known_size, Located)).path

    async def describe(self, caller: Caller, call: DescribeEntry) -> Entry:
        return await self._ask(caller, call, Entry)

    async def entries(self, caller: Caller, call: ListEntries) -> list[Entry]:
        return (await self._ask(caller, call, _Entries)).entries

    async def make_folders(self, caller: Caller, call: MakeFolders) -> Entry:
        return await self._change(caller, call, Entry)

    async def move(self, caller: Caller, call: MoveEntry) -> Entry:
        return await self._change(caller, call, Entry, to=call.to)

    async def remove(self, caller: Caller, call: RemoveEntry) -> None:
        await self._change(caller, call, _Nothing)

    async def watch(
        self, caller: Caller, folder: TreeCall, recursive: bool, with_entries: bool, patience: float
    ) -> str:
        """Returns the watcher's id, which any replica serves. Watching is no activity."""
        token = secrets.token_hex(12)

        async def exchange(connection: Connection) -> str:
            call = StartWatcher(
                **vars(folder),
                id=handles.build(connection.boot, token, caller.identity),
                owner=caller.identity,
                recursive=recursive,
                with_entries=with_entries,
                patience=patience,
            )
            await connection.stream.call(call)
            return call.id

        caller.require("exec")
        return await self._executors.call_in_any_boot(caller, exchange)

    async def changes(self, caller: Caller, watcher: str, wait: float = 0) -> Changes:
        """Those since the last read."""
        call = ReadWatcher(id=watcher, owner=caller.identity, read_id=secrets.token_hex(8), wait=wait)
        return await self._ask_watcher(caller, call, Changes, wait)

    async def stop_watching(self, caller: Caller, watcher: str) -> None:
        await self._ask_watcher(caller, StopWatcher(id=watcher, owner=caller.identity), _Nothing)

    async def _ask(self, caller: Caller, call: TreeCall, reply: type[M]) -> M:
        async def exchange(connection: Connection) -> M:
            return reply.model_validate(await connection.stream.call(call))

        caller.require("exec")
        return await self._executors.call_in_any_boot(caller, exchange)

    async def _change(self, caller: Caller, call: TreeCall, reply: type[M], **what: object) -> M:
        """Sent once: a repeat would report on what the first attempt did."""
        with audit.recording(caller, call.kind, path=call.path, user=call.user, **what):
            caller.require("exec")
            try:
                async with self._executors.holding_files(caller, in_the_shell=True) as connection:
                    caller.current().require("exec")
                    answer: Message = await asyncio.wait_for(connection.stream.call(call), STALL_SECONDS)
                    return reply.model_validate(answer)
            except FAILURES as error:
                raise explain(error) from None

    async def _ask_watcher(self, caller: Caller, call: WatcherCall, reply: type[M], wait: float = 0) -> M:
        async def exchange(connection: Connection) -> M:
            return reply.model_validate(await connection.stream.call(call))

        caller.require("exec")
        if (boot := handles.boot_of(call.id, caller.identity)) is None:
            raise ApiError(Code.SESSION_NOT_FOUND, "No such watcher of yours.")
        try:
            result = await self._executors.call(caller, exchange, wait, boot)
        except BootOverError as over:
            raise ApiError(Code.NOT_RUNNING, f"The watch has ended. {over.loss.message}") from None
        caller.current().require("exec")
        return result


async def joined(head: bytes, rest: Chunks) -> AsyncGenerator[bytes, None]:
    yield head
    async for chunk in rest:
        yield chunk


async def _sized_if_small(body: Chunks) -> tuple[Chunks, int | None]:
    """An upload of unknown size takes a stream of its own, which would be all the cost of a small one."""
    head, is_whole = bytearray(), False
    try:
        while len(head) <= MIB // 4 and not is_whole:
            chunk = await asyncio.wait_for(anext(body, b""), STALL_SECONDS)
            head += chunk
            is_whole = not chunk
    except TimeoutError:
        message = f"No byte of the upload came for {STALL_SECONDS} seconds."
        raise ApiError(Code.TRANSFER_STALLED, message) from None
    return joined(bytes(head), body), len(head) if is_whole else None
