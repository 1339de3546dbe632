"""The system that lasts: applies what the volume holds before `setup`, and saves what commands change."""

import asyncio
import contextlib
import errno
import sys
import time
from collections.abc import Iterator

from execbay_executor.archives import pausing
from execbay_executor.archives.applying import Applier
from execbay_executor.archives.changes import ImageChanges, mount_points
from execbay_executor.archives.entries import SAME, Reader
from execbay_executor.archives.packing import Packer, Recipes, Sink
from execbay_executor.archives.restoring import Volume
from execbay_executor.archives.saved import Record, SavedSystem
from execbay_executor.archives.trees import Tree
from execbay_executor.protocol.archive import SYSTEM, Part
from execbay_executor.protocol.calls.shell import SystemSettings
from execbay_executor.protocol.calls.snapshots import DescribeSystem
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.image import is_same_image
from execbay_executor.server.activity import Activity
from execbay_executor.system import processes
from execbay_executor.system.tasks import in_background

_SAVE_SECONDS = 5
# `kubectl exec` changes files too, and is no activity.
_IDLE_SAVE_SECONDS = 60
# The rest after a save, as a multiple of the processor time that it took, and at most.
_REST_FACTOR, _LONGEST_REST_SECONDS = 10, 15
# A system that filled the container's disk would have the next pod evicted as it starts.
_SHARE_OF_DISK = 0.9
_TRIES = 3
_TICK_SECONDS = 0.01
_ADVICE = "POST /v1/reset discards the saved system."


class LastingSystem:
    def __init__(self, activity: Activity, files_only: bool) -> None:
        self.saved = SavedSystem()
        self.volume = Volume(self.saved)
        self.record = Record()
        self.pause = pausing.Pause()
        # Held by whatever reads or writes the saved system.
        self.turn = asyncio.Lock()
        # Whether the container is no longer as its image has it, and whether it has all that was saved.
        self.is_used = self.is_whole = False
        self.failure: str | None = None
        self._activity = activity
        self._files_only = files_only
        self._changes: ImageChanges | None = None
        self._recipes: dict[str, Recipes] = {}
        self._settings: SystemSettings | None = None
        self._is_open = False
        self._opening: asyncio.Task[None] | None = None
        self._save_failure: str | None = None
        self._spent = 0.0
        self._reset: str | None = None
        self.started = in_background(self._start())

    async def open(self, settings: SystemSettings | None, wait: float) -> bool:
        """Whether `setup` and commands may run. Applying goes on when the wait is over."""
        self._settings = settings
        if not self._is_open:
            if self._opening is None or self._opening.done():
                self._opening = in_background(self._open(settings))
            await asyncio.wait([self._opening], timeout=wait)
        return self._is_open

    async def describe(self, request: DescribeSystem, channel: Channel) -> None:
        await asyncio.shield(self.started)
        if request.reset:
            async with self.turn:
                await self._discard(request.reset)
        if request.save:
            await self.save()
        system = {
            "image": self.record.image,
            "saved_at": self.record.saved_at,
            "bytes": self.record.system.stored_bytes,
            "failure": self.failure or self._save_failure,
            "reset": self._reset,
        }
        await channel.send_message({"system": system})

    async def save(self) -> None:
        if not (self._is_open and self._settings and self._settings.keep):
            return
        settings = self._settings
        async with self.turn:
            if self.pause.is_final:
                return
            try:
                with explained():
                    await asyncio.to_thread(self._save, settings)
                self._save_failure = None
            # The second is raised while a leak leaves no thread to be had.
            except (RefusalError, RuntimeError) as error:
                self._save_failure = f"The last save failed, and the one before it stands. {error}"
                print(self._save_failure, file=sys.stderr)

    def pack(self, name: str, sink: Sink, max_bytes: int | None = None) -> Part:
        """In a thread, on one's turn."""
        tree: Tree | None = self._changes if name == SYSTEM else self.volume.trees[name]
        assert tree is not None
        for _ in range(_TRIES):
            packer = Packer(tree, sink, self._recipes.get(name, {}), pausing.mapped_for_writing(), max_bytes)
            part = packer.pack()
            self._recipes[name] = packer.recipes
            if not packer.is_torn:
                break
        return part

    def settle(self) -> None:
        """In a thread, on one's turn."""
        self.record = self.saved.load()
        self.volume.settle()
        self.record = self.saved.load()

    async def apply(self) -> None:
        """On one's turn. A container gets one try, since a failure leaves it half changed."""
        if not self.is_used and self._changes:
            await self._apply(self._changes)

    async def apply_again(self) -> bool:
        """On one's turn, after a restore. False if that takes a new container."""
        changes, settings, part = self._changes, self._settings, self.record.system
        if not (self.is_whole and changes and settings and part.pieces) or _misfit(self.record, settings):
            return False
        entries = Reader(part, self.saved.stored(part)).without_contents()
        with contextlib.suppress(RefusalError, OSError):
            if await asyncio.to_thread(changes.still_has, (e["path"] for e in entries if e["type"] == SAME)):
                await self._apply(changes)
                return True
        return False

    async def _apply(self, changes: ImageChanges) -> None:
        self.is_used, self.is_whole, part = True, False, self.record.system
        if part.pieces:
            applier = Applier(changes, Reader(part, self.saved.stored(part)))
            try:
                # A short idle timeout must not end every container before it is ready.
                with explained(), self._activity.occupied():
                    await asyncio.to_thread(applier.apply)
            except RefusalError as refusal:
                self.failure = f"The saved system can't be applied. {refusal} {_ADVICE}"
                raise
            self._activity.touch()
            self._recipes[SYSTEM] = applier.recipes
            # The next change must get a later `ctime` than these files have.
            await asyncio.sleep(_TICK_SECONDS)
        self.is_whole = True

    async def _start(self) -> None:
        async with self.turn, self.pause.held():
            try:
                with explained():
                    if not self._files_only:
                        self._changes = await asyncio.to_thread(ImageChanges, "/", mount_points())
                        in_background(self._save_as_it_changes(self._changes))
                    await asyncio.to_thread(self.settle)
            except RefusalError as refusal:
                self.failure = f"The saved system can't be read. {refusal} {_ADVICE}"

    async def _open(self, settings: SystemSettings | None) -> None:
        await asyncio.shield(self.started)
        async with self.turn:
            if settings and settings.reset:
                await self._discard(settings.reset)
            if settings and not self.is_used:
                self.failure = self.failure or _misfit(self.record, settings)
            if not self.failure:
                with contextlib.suppress(RefusalError):
                    await self.apply()
                self._is_open = self.is_whole

    async def _discard(self, reset: str) -> None:
        def discard() -> None:
            if self.record.unfinished:
                self.settle()
            self.saved.discard(self.record.restored)
            self.settle()

        if self.is_used or reset == self._reset:
            return
        try:
            with explained():
                await asyncio.to_thread(discard)
            self._reset, self.failure = reset, None
        except RefusalError as refusal:
            self.failure = f"The saved system can't be discarded. {refusal}"

    def _save(self, settings: SystemSettings) -> None:
        began = time.thread_time()
        try:
            part = self.pack(SYSTEM, self.saved, int(settings.max_bytes * _SHARE_OF_DISK))
            if part != self.record.system or not self.saved.is_recorded():
                record = self.record._replace(system=part, image=settings.image, saved_at=time.time())
                self.saved.commit(record)
                self.record = record
        finally:
            self._spent = time.thread_time() - began
            self.saved.sweep()

    async def _save_as_it_changes(self, changes: ImageChanges) -> None:
        looked_at = 0.0
        while True:
            await asyncio.sleep(max(_SAVE_SECONDS, min(self._spent * _REST_FACTOR, _LONGEST_REST_SECONDS)))
            changes.watch_clock()
            self._spent, since = 0, time.monotonic() - looked_at
            if not (self._settings and self._settings.keep):
                continue
            is_busy = self._activity.idle_seconds < since or pausing.commands_in(processes.table())
            if is_busy or since > _IDLE_SAVE_SECONDS:
                looked_at = time.monotonic()
                await self.save()


def _misfit(record: Record, settings: SystemSettings) -> str | None:
    if record.image and not is_same_image(record.image, settings.image):
        return f"The saved system needs the image {record.image}. Set spec.image to that. {_ADVICE}"
    if (size := record.system.unpacked_bytes) > settings.max_bytes:
        return f"The saved system has {size} bytes. Raise the limit of ephemeral-storage. {_ADVICE}"
    return None


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" at {str(error.filename)[:200]!a}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RefusalError(Refusal.DISK_FULL, f"The disk is full{place}: {error.strerror}.") from error
        raise RefusalError(Refusal.FILE_ERROR, f"The disk refused{place}: {error.strerror}.") from error
