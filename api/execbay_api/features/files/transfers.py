"""Uploads and downloads of any size. The API holds at most a window of each in memory."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from typing import TypeVar

from pydantic import BaseModel

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, bad_reply
from execbay_api.core.in_flight import counted
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import FAILURES, Executors, explain
from execbay_api.features.files.home import refuse_new_tilde
from execbay_api.features.files.models import Attributes, Conditions, Stat, Unpacked
from execbay_api.features.files.paths import FilePath
from execbay_crds.workspace import Permission
from execbay_executor.protocol import tar
from execbay_executor.protocol.calls.files import (
    AnywhereCall,
    Download,
    DownloadArchive,
    Pack,
    ReadAnywhere,
    Unpack,
    Upload,
    WriteAnywhere,
)
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.limits import MIB
from execbay_executor.protocol.requests import Call
from execbay_kube.cluster import Cluster
from execbay_kube.stream import Stream

TRANSFERS = 64
STALL_SECONDS = 300

# A larger transfer takes a stream of its own, so that commands don't queue behind it.
_SHARED_BYTES = 8 * MIB
# Each costs a process in the workspace. Further large transfers share the held stream.
_OWN_STREAMS = 4
_ALL_TRANSFERS = 192
# Between looks at whether the caller has been revoked. One for each chunk was a tenth of our work.
_RECHECK_SECONDS = 0.02

Chunks = AsyncIterator[bytes]
M = TypeVar("M", bound=BaseModel)


class Transfers:
    def __init__(self, cluster: Cluster, executors: Executors) -> None:
        self._cluster = cluster
        self._executors = executors
        self._open: Counter[WorkspaceRef] = Counter()
        self._own_streams: Counter[WorkspaceRef] = Counter()

    async def upload(
        self,
        caller: Caller,
        path: FilePath,
        body: Chunks,
        size: int | None,
        conditions: Conditions,
        attributes: Attributes,
    ) -> Stat:
        """Nothing is replaced unless `body` ends properly."""
        call = Upload(path=path.wire, size=size, **attributes.wire, **conditions.wire)
        with audit.recording(caller, call.kind, path=str(path)):
            await refuse_new_tilde(self._executors, caller, path)
            return await self._send(caller, call, body, size, Stat)

    async def unpack(self, caller: Caller, path: FilePath, body: Chunks, size: int | None) -> Unpacked:
        """Nothing is replaced unless the whole archive is sound."""
        with audit.recording(caller, Unpack.kind, path=str(path)):
            if (size or 0) > tar.ARCHIVE_BYTES:
                raise ApiError.from_refusal(tar.too_many_bytes())
            await refuse_new_tilde(self._executors, caller, path)
            return await self._send(caller, Unpack(path=path.wire), body, size, Unpacked)

    def pack(
        self, caller: Caller, path: FilePath, members: list[FilePath] | None
    ) -> contextlib.AbstractAsyncContextManager[Chunks]:
        chosen = None if members is None else [each.wire for each in members]
        return self._receive(caller, Pack(path=path.wire, members=chosen), None)

    async def write_anywhere(
        self, caller: Caller, call: WriteAnywhere, body: Chunks, size: int | None, reply: type[M]
    ) -> M:
        with audit.recording(caller, call.kind, path=call.path, user=call.user):
            return await self._send(caller, call, body, size, reply)

    def read_anywhere(
        self, caller: Caller, call: ReadAnywhere
    ) -> contextlib.AbstractAsyncContextManager[Chunks]:
        return self._receive(caller, call, None)

    def download(
        self, caller: Caller, path: FilePath, stat: Stat, part: range
    ) -> contextlib.AbstractAsyncContextManager[Chunks]:
        call = Download(
            path=path.wire, start=part.start, end=part.stop, inode=stat.inode, size=stat.size, etag=stat.etag
        )
        return self._receive(caller, call, len(part))

    def archive(self, caller: Caller, path: FilePath) -> contextlib.AbstractAsyncContextManager[Chunks]:
        return self._receive(caller, DownloadArchive(path=path.wire), None)

    async def _send(self, caller: Caller, call: Call, body: Chunks, size: int | None, reply: type[M]) -> M:
        recheck = _Recheck(caller, call)
        async with self._channel(caller, call, size) as channel:
            # A supervisor that refuses stops listening, and its reply says why.
            with contextlib.suppress(StreamError):
                while chunk := await _next_in_time(body):
                    recheck.if_due()
                    async with asyncio.timeout(STALL_SECONDS):
                        await channel.send(chunk)
                recheck.now()
                channel.close()
            async with asyncio.timeout(STALL_SECONDS):
                return reply.model_validate(await channel.receive_reply())

    @contextlib.asynccontextmanager
    async def _receive(self, caller: Caller, call: Call, size: int | None) -> AsyncIterator[Chunks]:
        async def chunks(channel: Channel) -> AsyncGenerator[bytes, None]:
            received, recheck = 0, _Recheck(caller, call)
            while chunk := await _receive_in_time(channel):
                recheck.if_due()
                received += len(chunk)
                if size is not None and received > size:
                    break
                yield chunk
            if size not in (None, received):
                raise bad_reply("a download has the wrong length")

        async with self._channel(caller, call, size) as channel:
            channel.close()
            await asyncio.wait_for(channel.receive_reply(), STALL_SECONDS)
            async with contextlib.aclosing(chunks(channel)) as body:
                yield body

    @contextlib.asynccontextmanager
    async def _channel(self, caller: Caller, call: Call, size: int | None) -> AsyncIterator[Channel]:
        caller.require(permission := _permission(call))
        workspace_ref = caller.workspace_ref
        if self._open[workspace_ref] >= TRANSFERS or self._open.total() >= _ALL_TRANSFERS:
            raise ApiError(
                Code.TOO_MANY_REQUESTS, f"Too many transfers are open: a workspace may have {TRANSFERS}."
            )
        try:
            async with contextlib.AsyncExitStack() as cleanup:
                cleanup.enter_context(counted(self._open, workspace_ref))
                holding = self._executors.holding_files(caller, in_the_shell=permission == "exec")
                pod, stream, _ = await cleanup.enter_async_context(holding)
                # Most files that are read by any path are small, and a new stream would be all of their cost.
                size = 0 if isinstance(call, ReadAnywhere) else size
                if (size is None or size > _SHARED_BYTES) and self._own_streams[workspace_ref] < _OWN_STREAMS:
                    cleanup.enter_context(counted(self._own_streams, workspace_ref))
                    stream = await Stream.connect(self._cluster, pod)
                    cleanup.push_async_callback(stream.close)
                with await stream.open(call) as channel:
                    yield channel
        except FAILURES as error:
            raise explain(error) from None


class _Recheck:
    """Raises once the caller may no longer make the call."""

    def __init__(self, caller: Caller, call: Call) -> None:
        self._caller = caller
        self._permission = _permission(call)
        self._due_at = 0.0

    def now(self) -> None:
        self._caller.current().require(self._permission)
        self._due_at = time.monotonic() + _RECHECK_SECONDS

    def if_due(self) -> None:
        if time.monotonic() >= self._due_at:
            self.now()


def _permission(call: Call) -> Permission:
    return "exec" if isinstance(call, AnywhereCall) else "files"


async def _receive_in_time(channel: Channel) -> bytes:
    async with asyncio.timeout(STALL_SECONDS):
        return await channel.receive()


async def _next_in_time(body: Chunks) -> bytes:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await anext(body, b"")
    except TimeoutError:
        raise ApiError(
            Code.TRANSFER_STALLED, f"No byte of the upload came for {STALL_SECONDS} seconds."
        ) from None
