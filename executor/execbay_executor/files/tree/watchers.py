"""Watches folders by comparing looks at them, since the runtime has no way to call inotify.

dnotify, which is an `fcntl`, says when to look. Regular looks find what it misses: on network volumes, under
gVisor, and in folders past its share of descriptors.
"""

import asyncio
import contextlib
import fcntl
import math
import os
import signal
import time
from collections import deque

from execbay_executor.files.tree import differences
from execbay_executor.files.tree.describing import Describer, walk
from execbay_executor.files.tree.differences import Look, Seen
from execbay_executor.files.tree.places import explained, place, require
from execbay_executor.protocol.calls.tree import (
    CHANGES_IN_A_READ,
    UNREAD_CHANGES,
    WATCHED_ENTRIES,
    WATCHERS,
    ReadWatcher,
    StartWatcher,
    StopWatcher,
    WatcherCall,
)
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB
from execbay_executor.system import signals
from execbay_executor.system.tasks import in_background

_NOTIFYING_FOLDERS = 256
_REGULAR_SECONDS = 0.5
# Rests last this many times the processor time of a look: after one that dnotify asked for, and otherwise.
_SHORT_REST, _LONG_REST = 4, 50
_SHORTEST_REST_SECONDS = 0.002
_READ_BYTES = MIB


class Watcher:
    def __init__(self, request: StartWatcher, folder: str) -> None:
        self.request, self.folder = request, folder
        self.seen: Look | None = None
        self.changes: deque[tuple[str, str]] = deque()
        self.failure: RefusalError | None = None
        # Set by changes, and by a failure.
        self.has_news = asyncio.Event()
        self.read_at = time.monotonic()
        self.last_read: tuple[str, Message] = ("", {})
        self._notifying = contextlib.ExitStack()

    def close(self) -> None:
        self._notifying.close()

    def look(self, most: int) -> list[tuple[str, str]]:
        """For a thread."""
        self._notifying.close()
        seen: Look = {}
        folders, start = 1, len(self.folder.rstrip("/")) + 1
        self._ask_for_notice(self.folder)
        for entry in walk(self.folder, math.inf if self.request.recursive else 1):
            if len(seen) >= most:
                message = f"All watchers together may watch {WATCHED_ENTRIES:,} files and folders."
                raise RefusalError(Refusal.INVALID_REQUEST, message)
            with contextlib.suppress(OSError):
                seen[entry.path[start:]] = Seen.of(entry.stat(follow_symlinks=False))
                is_watched = self.request.recursive and entry.is_dir(follow_symlinks=False)
                if is_watched and (folders := folders + 1) <= _NOTIFYING_FOLDERS:
                    self._ask_for_notice(entry.path)
        old, self.seen = self.seen, seen
        return [] if old is None or old == seen else list(differences.between(old, seen))

    def take(self) -> Message:
        describer = Describer() if self.request.with_entries else None
        taken: list[Message] = []
        size = 0
        while self.changes and len(taken) < CHANGES_IN_A_READ and size < _READ_BYTES:
            kind, name = self.changes.popleft()
            taken.append({"kind": kind, "name": name})
            if describer and kind not in ("remove", "rename"):
                with contextlib.suppress(OSError):
                    taken[-1]["entry"] = describer.entry(os.path.join(self.folder, name))
            size += len(ascii(taken[-1]))
        return {"changes": taken, "has_more": bool(self.changes)}

    def _ask_for_notice(self, folder: str) -> None:
        """For one SIGIO, so that a busy writer does not flood us."""
        kinds = fcntl.DN_CREATE | fcntl.DN_DELETE | fcntl.DN_RENAME | fcntl.DN_MODIFY | fcntl.DN_ATTRIB
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            self._notifying.callback(os.close, descriptor)
            fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(descriptor, fcntl.F_NOTIFY, kinds)


class Watchers:
    def __init__(self) -> None:
        self._watchers: dict[str, Watcher] = {}
        self._turn = asyncio.Lock()
        self._notified = asyncio.Event()
        self._looking: asyncio.Task[None] | None = None

    async def start(self, request: StartWatcher, channel: Channel) -> None:
        if request.id not in self._watchers:
            await self._add(request)
        await channel.send_message({})

    async def read(self, request: ReadWatcher, channel: Channel) -> None:
        watcher = self._find(request)
        watcher.read_at = time.monotonic() + request.wait
        if watcher.last_read[0] != request.read_id:
            if request.wait:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(watcher.has_news.wait(), request.wait)
            else:
                # Also where there is news, since a poll is owed all that happened before it.
                await self._look(watcher)
        async with self._turn:
            if watcher.last_read[0] != request.read_id:
                if watcher.failure and not watcher.changes:
                    raise RefusalError(
                        watcher.failure.code, f"The watch has ended. {watcher.failure.message}"
                    )
                watcher.last_read = (request.read_id, await asyncio.to_thread(watcher.take))
                if not (watcher.changes or watcher.failure):
                    watcher.has_news.clear()
        await channel.send_message(watcher.last_read[1])

    async def stop(self, request: StopWatcher, channel: Channel) -> None:
        await self._remove(self._find(request))
        await channel.send_message({})

    async def notice(self, *paths: str) -> None:
        """After a change of our own, so that none of those is missed however quickly the next one follows."""
        for watcher in list(self._watchers.values()):
            if any(path.startswith(watcher.folder) for path in paths):
                await self._look(watcher)

    async def _add(self, request: StartWatcher) -> None:
        _, folder = place(request)
        watcher = Watcher(request, folder)
        signals.handle(signal.SIGIO, self._notified.set)
        async with self._turn:
            if len(self._watchers) >= WATCHERS:
                raise RefusalError(Refusal.TOO_MANY_REQUESTS, f"{WATCHERS} folders are watched. Stop one.")
            with contextlib.ExitStack() as on_failure, explained(folder):
                on_failure.callback(watcher.close)
                await asyncio.to_thread(require, folder)
                await asyncio.to_thread(watcher.look, self._room_for(watcher))
                on_failure.pop_all()
            self._watchers[request.id] = watcher
        if self._looking is None or self._looking.done():
            self._looking = in_background(self._keep_looking())

    async def _remove(self, watcher: Watcher) -> None:
        async with self._turn:
            self._watchers.pop(watcher.request.id, None)
            self._fail(watcher, _not_found())

    async def _keep_looking(self) -> None:
        while self._watchers:
            self._notified.clear()
            started = time.process_time()
            for watcher in list(self._watchers.values()):
                is_forgotten = time.monotonic() - watcher.read_at > watcher.request.patience
                await (self._remove(watcher) if is_forgotten else self._look(watcher))
            cost = time.process_time() - started
            await asyncio.sleep(max(_SHORTEST_REST_SECONDS, cost * _SHORT_REST))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._notified.wait(), max(_REGULAR_SECONDS, cost * _LONG_REST))

    async def _look(self, watcher: Watcher) -> None:
        async with self._turn:
            if watcher.failure:
                return
            try:
                with explained(watcher.folder):
                    changes = await asyncio.to_thread(watcher.look, self._room_for(watcher))
            except RefusalError as refusal:
                if refusal.code == Refusal.FILE_NOT_FOUND:
                    watcher.changes.extend(differences.between(watcher.seen or {}, {}))
                self._fail(watcher, refusal)
                return
            for change in changes:
                # As inotify does, it folds a change into the same one before it.
                if not watcher.changes or watcher.changes[-1] != change:
                    watcher.changes.append(change)
                    watcher.has_news.set()
            if len(watcher.changes) > UNREAD_CHANGES:
                message = f"Over {UNREAD_CHANGES:,} changes were unread."
                self._fail(watcher, RefusalError(Refusal.INVALID_REQUEST, message))

    def _fail(self, watcher: Watcher, failure: RefusalError) -> None:
        watcher.failure, watcher.seen = failure, None
        watcher.close()
        watcher.has_news.set()

    def _room_for(self, watcher: Watcher) -> int:
        others = (each for each in self._watchers.values() if each is not watcher)
        return WATCHED_ENTRIES - sum(len(each.seen or ()) for each in others)

    def _find(self, request: WatcherCall) -> Watcher:
        watcher = self._watchers.get(request.id)
        if watcher is None or watcher.request.owner != request.owner:
            raise _not_found()
        return watcher


def _not_found() -> RefusalError:
    return RefusalError(Refusal.SESSION_NOT_FOUND, "No such watcher. It was stopped, or unread for too long.")
