import asyncio
import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

from execbay_executor.commands.accounts import ROOT, Account
from execbay_executor.files import anywhere
from execbay_executor.files.rewriting import Spool
from execbay_executor.files.tree import changing, labels
from execbay_executor.files.tree.describing import Describer
from execbay_executor.files.tree.places import explained, place, require, resolve
from execbay_executor.files.tree.watchers import Watchers
from execbay_executor.protocol.calls.files import ReadAnywhere
from execbay_executor.protocol.calls.tree import (
    DescribeEntry,
    ListEntries,
    MakeFolders,
    MoveEntry,
    ReadFile,
    RemoveEntry,
    TreeCall,
    WriteFile,
)
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.server.routes import Route, route

C = TypeVar("C", bound=TreeCall)


class Tree:
    def __init__(self, watchers: Watchers) -> None:
        self._watchers = watchers
        self.routes = [
            route(ReadFile, self._read),
            route(WriteFile, self._write),
            self._in_a_thread(DescribeEntry, _describe),
            self._in_a_thread(ListEntries, _list),
            self._in_a_thread(MakeFolders, _make_folders, changes=True),
            self._in_a_thread(MoveEntry, _move, changes=True),
            self._in_a_thread(RemoveEntry, _remove, changes=True),
        ]

    async def _read(self, request: ReadFile, channel: Channel) -> None:
        await anywhere.read(ReadAnywhere(path=place(request)[1], user=None), channel)

    async def _write(self, request: WriteFile, channel: Channel) -> None:
        account, path = place(request)
        with explained(path), contextlib.closing(Spool(path)) as spool:
            await anywhere.take_content(channel, ROOT, path, spool)
            is_new = await asyncio.to_thread(_prepare, path, account)

            def around(descriptor: int) -> contextlib.AbstractContextManager[None]:
                if is_new:
                    with contextlib.suppress(PermissionError):
                        os.fchown(descriptor, account.uid, account.gid)
                return labels.replaced(descriptor, request.labels)

            await anywhere.replace_content(ROOT, path, spool, around)
        await self._watchers.notice(path)
        await channel.send_message({"path": path})

    def _in_a_thread(
        self, call: type[C], work: Callable[[C, Account, str], Message], changes: bool = False
    ) -> Route:
        async def handle(request: C, channel: Channel) -> None:
            account, path = place(request)
            with explained(path):
                reply = await asyncio.to_thread(work, request, account, path)
            if changes:
                await self._watchers.notice(path, reply.get("path", path))
            await channel.send_message(reply)

        return route(call, handle)


def _prepare(path: str, account: Account) -> bool:
    """Returns whether the file is new."""
    changing.make_folders(os.path.dirname(path), account)
    return not os.path.exists(path)


def _describe(request: DescribeEntry, account: Account, path: str) -> Message:
    require(path)
    return Describer().entry(path)


def _list(request: ListEntries, account: Account, path: str) -> Message:
    require(path)
    return {"entries": Describer().entries(path, request.depth)}


def _make_folders(request: MakeFolders, account: Account, path: str) -> Message:
    if os.path.isdir(path):
        raise RefusalError(Refusal.ALREADY_EXISTS, f"{path!r} exists already.")
    changing.make_folders(path, account)
    return Describer().entry(path)


def _move(request: MoveEntry, account: Account, path: str) -> Message:
    require(path)
    target = resolve(request.to, account)
    with explained(target):
        changing.move(path, target, account)
        return Describer().entry(target)


def _remove(request: RemoveEntry, account: Account, path: str) -> Message:
    changing.remove(path)
    return {}
