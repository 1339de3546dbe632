"""Serves the calls that take a snapshot and restore one."""

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, TypeVar

from execbay_executor.archives.lasting import LastingSystem, explained
from execbay_executor.archives.pausing import commands_in
from execbay_executor.commands import family
from execbay_executor.commands.command import Failure
from execbay_executor.commands.runner import Runner
from execbay_executor.protocol.archive import (
    DIGEST_BYTES,
    LISTING_BYTES,
    PIECE_BYTES,
    PIECES,
    ROOT,
    SYSTEM,
    WORKSPACE,
    Listing,
    Piece,
    too_large,
)
from execbay_executor.protocol.calls.snapshots import RestoreSnapshot, TakeSnapshot
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.server.activity import Activity

T = TypeVar("T")

# Commands are paused meanwhile, so a caller that stalls is not waited for.
_STALL_SECONDS = 60
# By then the caller has had the pod replaced, unless it has died.
_RESTART_SECONDS = 10
_RESTORED = Failure("executor_stopped", "A snapshot was restored while this command ran.")


class _Wire:
    """A channel, for a thread."""

    def __init__(self, channel: Channel, activity: Activity) -> None:
        self._channel = channel
        self._activity = activity
        self._loop = asyncio.get_running_loop()

    def send_piece(self, data: bytes) -> None:
        async def send() -> None:
            await self._channel.send_message({"next": "piece"})
            await self._channel.send_block(data)

        self._wait_for(send())

    def pieces(self) -> Iterator[bytes]:
        while True:
            yield self._wait_for(self._channel.receive_block(PIECE_BYTES))

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            result = future.result(_STALL_SECONDS)
        except TimeoutError:
            future.cancel()
            raise StreamError(f"the caller was silent for {_STALL_SECONDS} seconds") from None
        self._activity.require_open()
        return result


class _Outgoing:
    def __init__(self, wire: _Wire, known: bytes, max_bytes: int) -> None:
        self._wire = wire
        self._known = {known[at : at + DIGEST_BYTES].hex() for at in range(0, len(known), DIGEST_BYTES)}
        self._max_bytes = max_bytes
        self._sent = 0

    def has(self, piece: Piece) -> bool:
        return piece.digest in self._known

    def put(self, piece: Piece, data: bytes) -> None:
        self._sent += piece.size
        if self._sent > self._max_bytes:
            raise too_large(f"it passes {self._max_bytes} bytes")
        self._wire.send_piece(data)
        self._known.add(piece.digest)


class Snapshots:
    def __init__(
        self, system: LastingSystem, runner: Runner, activity: Activity, resume: Callable[[], bool]
    ) -> None:
        """`resume` is asked after a restore in place whether the container can go on."""
        self._resume = resume
        self._system = system
        self._runner = runner
        self._activity = activity

    async def take(self, request: TakeSnapshot, channel: Channel) -> None:
        known = await channel.receive_block(PIECES * DIGEST_BYTES)
        sink = _Outgoing(_Wire(channel, self._activity), known, request.max_bytes)
        await asyncio.shield(self._system.started)
        with self._activity.occupied():
            async with self._system.turn:
                self._require_open()
                async with self._system.pause.held():
                    with explained():
                        listing = await asyncio.to_thread(self._pack, sink)
                # A stop wakes the processes to end them, so they were not paused throughout.
                self._require_open()
            await channel.send_message({"next": "listing"})
            await channel.send_block(listing.encode())

    async def restore(self, request: RestoreSnapshot, channel: Channel) -> None:
        system, listing = self._system, Listing.decode(await channel.receive_block(LISTING_BYTES))
        await asyncio.shield(system.started)
        with self._activity.occupied():
            async with system.turn:
                last = system.record.restored
                if not (last == request.id or (request.is_seed and last)):
                    self._require_open()
                    await self._replace(request, listing, channel)
                if request.is_seed:
                    await system.apply()
            await channel.send_message({"needs_restart": system.pause.is_final})
        self._activity.touch()

    def _require_open(self) -> None:
        self._activity.require_open()
        if self._system.pause.is_final:
            raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The container is being replaced after a restore.")

    def _pack(self, sink: _Outgoing) -> Listing:
        system = self._system
        if system.is_whole:
            changes = system.pack(SYSTEM, sink)
        else:
            system.settle()
            changes = system.record.system
            for piece in changes.pieces:
                if not sink.has(piece):
                    sink.put(piece, piece.check(system.saved.read(piece)))
        return Listing(changes, system.pack(WORKSPACE, sink), system.pack(ROOT, sink))

    async def _replace(self, request: RestoreSnapshot, listing: Listing, channel: Channel) -> None:
        system = self._system
        if listing.system.unpacked_bytes > request.max_system_bytes:
            raise too_large(
                f"its system's changes pass the container's {request.max_system_bytes} bytes of disk"
            )
        with explained():
            if request.is_seed and system.volume.has_files():
                raise RefusalError(
                    Refusal.ALREADY_EXISTS, "The volume has files already, which are left alone."
                )
            # A command that ran meanwhile could remove what is staged.
            async with system.pause.held():
                await channel.send_message({"next": "pieces"})
                try:
                    await asyncio.to_thread(self._stage, request, listing, _Wire(channel, self._activity))
                finally:
                    await self._conclude(request.id)

    def _stage(self, request: RestoreSnapshot, listing: Listing, wire: _Wire) -> None:
        system = self._system
        if system.record.unfinished:
            system.settle()
        record = system.volume.stage(request.id, request.image, listing, wire.pieces())
        # Once told to stop, processes run again.
        self._activity.require_open()
        system.saved.commit(record)

    async def _conclude(self, id: str) -> None:
        """The volume tells whether the commit happened, also if it then reported a failure."""
        system = self._system
        if system.saved.last_restore() != id:
            return await asyncio.to_thread(system.settle)
        system.failure, goes_on = None, False
        try:
            for command in list(self._runner.running.values()):
                command.failure = command.failure or _RESTORED
            await family.kill(commands_in)
            await asyncio.to_thread(system.settle)
            goes_on = not system.is_used or (await system.apply_again() and self._resume())
        finally:
            if not goes_on:
                system.pause.is_final = True
                asyncio.get_running_loop().call_later(_RESTART_SECONDS, os.kill, os.getpid(), signal.SIGTERM)
