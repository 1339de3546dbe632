"""The service `filesystem.Filesystem`: all that is done to files but reading and writing."""

import contextlib
import os
import stat
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypedDict

from fastapi import APIRouter, Response
from pydantic import Field

from execbay_api.core.errors import ApiError
from execbay_api.e2b.entry import Entry as Door
from execbay_api.e2b.inside.connect import Call, Json, Message, Service, overdue
from execbay_api.e2b.inside.users import USUAL_USER, Path, named_user
from execbay_api.features.files.tree import Change, Entry, Tree
from execbay_executor.protocol.calls.tree import (
    CHANGES_IN_A_READ,
    UNREAD_CHANGES,
    DescribeEntry,
    ListEntries,
    MakeFolders,
    MoveEntry,
    RemoveEntry,
    TreeCall,
)

_POLLED_WATCHER_SECONDS = 3600
# Longer than a reader of a stream may stall.
_STREAMED_WATCHER_SECONDS = 330
_MORE_READS = UNREAD_CHANGES // CHANGES_IN_A_READ
_TYPES = {"file": "FILE_TYPE_FILE", "folder": "FILE_TYPE_DIRECTORY", "broken": "FILE_TYPE_SYMLINK"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The year 9999, after which protobuf has no times.
_LAST_MICROSECOND = 253_402_300_799 * 10**6

# An empty path means the home, which no slip should move or remove.
NamedPath = Annotated[Path, Field(min_length=1)]


class _AtPath(Message):
    path: Path = ""


class _ListDir(_AtPath):
    depth: Annotated[int, Field(ge=0, lt=2**32)] = 1


class _Remove(Message):
    path: NamedPath


class _Move(Message):
    source: NamedPath
    destination: NamedPath


class _Watch(_AtPath):
    recursive: bool = False
    include_entry: bool = False


class _Watcher(Message):
    watcher_id: Annotated[str, Field(max_length=100)]


class _Place(TypedDict):
    path: str
    user: str | None
    preferred_user: str


def routes(door: Door, tree: Tree) -> APIRouter:
    service, calls = Service("filesystem.Filesystem", door), _Calls(tree)
    service.unary("Stat", _AtPath, calls.stat)
    service.unary("ListDir", _ListDir, calls.list_dir)
    service.unary("MakeDir", _AtPath, calls.make_dir)
    service.unary("Move", _Move, calls.move)
    service.unary("Remove", _Remove, calls.remove)
    service.streaming("WatchDir", _Watch, calls.watch_dir)
    service.unary("CreateWatcher", _Watch, calls.create_watcher)
    service.unary("GetWatcherEvents", _Watcher, calls.get_watcher_events)
    service.unary("RemoveWatcher", _Watcher, calls.remove_watcher)
    return service.router


@dataclass(frozen=True)
class _Calls:
    tree: Tree

    async def stat(self, call: Call, message: _AtPath) -> Json:
        entry = await self.tree.describe(call.caller, DescribeEntry(**_place(call, message.path)))
        return {"entry": _entry(entry)}

    async def list_dir(self, call: Call, message: _ListDir) -> Json:
        wanted = ListEntries(**_place(call, message.path), depth=message.depth or 1)
        return {"entries": [_entry(each) for each in await self.tree.entries(call.caller, wanted)]}

    async def make_dir(self, call: Call, message: _AtPath) -> Json:
        entry = await self.tree.make_folders(call.caller, MakeFolders(**_place(call, message.path)))
        return {"entry": _entry(entry)}

    async def move(self, call: Call, message: _Move) -> Json:
        wanted = MoveEntry(**_place(call, message.source), to=message.destination)
        return {"entry": _entry(await self.tree.move(call.caller, wanted))}

    async def remove(self, call: Call, message: _Remove) -> Json:
        await self.tree.remove(call.caller, RemoveEntry(**_place(call, message.path)))
        return {}

    async def create_watcher(self, call: Call, message: _Watch) -> Json:
        return {"watcherId": await self._watch(call, message, _POLLED_WATCHER_SECONDS)}

    async def get_watcher_events(self, call: Call, message: _Watcher) -> Json:
        read = await self.tree.changes(call.caller, message.watcher_id)
        events = [_event(each) for each in read.changes]
        # What has been read is gone from the watcher, so a failure after it waits for the next call.
        with contextlib.suppress(ApiError):
            for _ in range(_MORE_READS):
                if read.has_more:
                    read = await self.tree.changes(call.caller, message.watcher_id)
                    events += map(_event, read.changes)
        return {"events": events}

    async def remove_watcher(self, call: Call, message: _Watcher) -> Json:
        await self.tree.stop_watching(call.caller, message.watcher_id)
        return {}

    async def watch_dir(self, call: Call, message: _Watch) -> Response:
        watcher = await self._watch(call, message, _STREAMED_WATCHER_SECONDS)

        async def events() -> AsyncGenerator[Json | None, None]:
            yield {"start": {}}
            while seconds := call.tick():
                for change in (await self.tree.changes(call.caller, watcher, seconds)).changes:
                    yield {"filesystem": _event(change)}
                yield None
            raise overdue()

        @contextlib.asynccontextmanager
        async def source() -> AsyncIterator[AsyncIterator[Json | None]]:
            try:
                async with contextlib.aclosing(events()) as opened:
                    yield opened
            finally:
                with contextlib.suppress(ApiError):
                    await self.tree.stop_watching(call.caller, watcher)

        return call.stream(source(), {"keepalive": {}})

    async def _watch(self, call: Call, message: _Watch, patience: float) -> str:
        folder = TreeCall(**_place(call, message.path))
        return await self.tree.watch(call.caller, folder, message.recursive, message.include_entry, patience)


def _place(call: Call, path: str) -> _Place:
    return {"path": path, "user": named_user(call.request), "preferred_user": USUAL_USER}


def _entry(entry: Entry) -> Json:
    modified = _EPOCH + timedelta(microseconds=min(max(entry.modified_ns // 1000, 0), _LAST_MICROSECOND))
    permissions = stat.filemode(entry.mode)
    described = {
        "name": os.path.basename(entry.path) or "/",
        "type": _TYPES[entry.kind],
        "path": entry.path,
        "size": str(entry.size),
        "mode": entry.mode & 0o777,
        "permissions": permissions.replace("l", "L"),
        "owner": entry.owner,
        "group": entry.group,
        "modifiedTime": modified.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    # Older SDKs know neither of these, so they are left out where they say nothing.
    link = {} if entry.link is None else {"symlinkTarget": entry.link, "isSymlink": True}
    return described | link | ({"metadata": entry.labels} if entry.labels else {})


def _event(change: Change) -> Json:
    event: Json = {"name": change.name, "type": f"EVENT_TYPE_{change.kind.upper()}"}
    return event | ({"entry": _entry(change.entry)} if change.entry else {})
