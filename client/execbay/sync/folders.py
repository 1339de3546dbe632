# Written by hack/generate from execbay/aio. Do not edit.
"""Copying a folder: small files and links in archives, large files one by one, and nothing that is there."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from execbay import disk
from execbay.errors import ApiError, BusyError, ConflictError, NotFoundError, UnreachableError
from execbay.folders import incoming, outgoing
from execbay.folders.plan import Copied, Item, Plan, batches, in_doubt
from execbay.models import Entry
from execbay.remote_paths import archive_route, inside
from execbay.sync.transport import Patience, Transport

# From an executor or an API that is older than archives and checksums.
_TOO_OLD = ("restart_required", "not_found", "method_not_allowed")


class FileCalls(Protocol):
    """What a copy needs of the client's files."""

    def list(self, path: str) -> Iterator[Entry]: ...
    def stat(self, path: str) -> Entry: ...
    def checksums(self, folder: str, names: Sequence[str]) -> Sequence[str | None]: ...
    def make_folder(self, path: str) -> Entry: ...
    def upload(self, source: Path, path: str, progress: Callable[[int], object]) -> Entry: ...
    def download(self, entry: Entry, target: Path, progress: Callable[[int], object]) -> None: ...


class FolderCopy:
    def __init__(
        self,
        files: FileCalls,
        transport: Transport,
        local: Path,
        remote: str,
        progress: Callable[[int], object],
    ) -> None:
        self._files = files
        self._transport = transport
        self._local = local
        self._remote = remote
        self._progress = progress

    def upload(self, expect: Callable[[int], object]) -> Copied:
        plan = Plan(self._verified(self._local_items()))
        expect(plan.size)
        archives = list(batches([*plan.folders, *plan.small]))
        try:
            for batch in archives:
                self._send(batch)
        except ApiError as error:
            if error.code not in _TOO_OLD:
                raise
            for folder in plan.folders:
                self._files.make_folder(inside(self._remote, folder.member.name))
            self._upload_each([*_only_files(plan.small, plan), *plan.large])
            return plan.result()
        self._upload_each(plan.large)
        # What came after the folders has changed their times.
        for batch in batches(plan.folders) if plan.large or len(archives) > 1 else ():
            self._send(batch)
        return plan.result()

    def download(self, expect: Callable[[int], object]) -> Copied:
        plan = Plan(items := self._verified(self._remote_items()))
        expect(plan.size)
        incoming.prepare(self._local, items)
        archives = list(batches(plan.small))
        is_everything = len(archives) == 1 and not (plan.large or plan.unchanged or plan.skipped)
        try:
            for batch in archives:
                self._fetch(batch, plan.skipped, is_everything)
        except ApiError as error:
            if error.code not in _TOO_OLD:
                raise
            self._download_each(_only_files(plan.small, plan))
        self._download_each(plan.large)
        incoming.settle(self._local, plan.folders)
        return plan.result()

    def _local_items(self) -> list[Item]:
        entry = None
        with contextlib.suppress(NotFoundError):
            entry = self._files.stat(self._remote)
        items = [outgoing.top(self._local, entry)]
        # The list grows as it is read, so a folder comes before what is in it.
        for member, entry, _, _ in items:
            if member.kind == "folder":
                there = self._entries(member.name) if entry and entry.type == "folder" else {}
                items += outgoing.children(self._local, member.name, there)
        return items

    def _remote_items(self) -> list[Item]:
        items = [incoming.top(self._local, self._files.stat(self._remote))]
        for member, _, _, _ in items:
            if member.kind == "folder":
                there = self._entries(member.name)
                items += [incoming.child(self._local, member.name, *each) for each in there.items()]
        return items

    def _verified(self, items: list[Item]) -> list[Item]:
        """Takes the mark of unchanged from each small file whose content is not known to be the same."""
        differing = set()
        for batch in batches(in_doubt(items)):
            names = [item.member.name for item in batch]
            theirs = checksums_if_any(self._files, self._remote, names)
            pairs = zip(names, theirs, strict=True)
            differing |= {name for name, checksum in pairs if checksum != disk.sha256(self._local / name)}
        return [
            item._replace(is_unchanged=False) if item.member.name in differing else item for item in items
        ]

    def _entries(self, folder: str) -> dict[str, Entry]:
        listed = self._files.list(inside(self._remote, folder))
        entries = {disk.exact_path(entry).rpartition("/")[2]: entry for entry in listed}
        return {name: entry for name, entry in entries.items() if not disk.is_partial(name)}

    def _send(self, batch: list[Item]) -> None:
        archive, reported = outgoing.Archive(self._local, batch), 0

        def body() -> Iterator[bytes]:
            nonlocal reported
            sent = 0
            for piece, content in archive.pieces():
                yield piece
                sent += content
                self._progress(max(0, sent - reported))
                reported = max(sent, reported)

        headers = {"Content-Length": str(archive.length), "Content-Type": "application/x-tar"}
        self._transport.call("PUT", archive_route(self._remote), body=body, headers=headers)

    def _fetch(self, batch: list[Item], skipped: list[str], is_everything: bool) -> None:
        """After a broken connection it asks for what is still missing."""
        wanted = {item.member.name: item for item in batch}
        patience = Patience(self._transport.retry_seconds)
        while missing := len(wanted):
            names = {"members": [quote(os.fsencode(name)) for name in wanted]}
            method, body = ("GET", None) if is_everything and missing == len(batch) else ("POST", names)
            unpacker = incoming.Unpacker(self._local, wanted, skipped, self._progress)
            try:
                with self._transport.open(method, archive_route(self._remote), json=body) as response:
                    for piece in response.iter_bytes():
                        unpacker.write(piece)
                unpacker.finish()
                break
            except (BusyError, UnreachableError) as failure:
                if len(wanted) < missing:
                    patience = Patience(self._transport.retry_seconds)
                patience.outlast(failure)
            finally:
                unpacker.close()
        if wanted:
            raise ConflictError(409, "file_changed", f"{min(wanted)!r} went away during the copy. Try again.")

    def _upload_each(self, items: list[Item]) -> None:
        for member, _, _, _ in items:
            self._files.upload(self._local / member.name, inside(self._remote, member.name), self._progress)

    def _download_each(self, items: list[Item]) -> None:
        for member, entry, _, _ in items:
            assert entry is not None
            self._files.download(entry, self._local / member.name, self._progress)


def checksums_if_any(files: FileCalls, folder: str, names: Sequence[str]) -> Sequence[str | None]:
    try:
        return files.checksums(folder, names)
    except ApiError as error:
        if error.code not in _TOO_OLD:
            raise
        return [None] * len(names)


def _only_files(items: list[Item], plan: Plan) -> list[Item]:
    """Without archives, links can't be copied."""
    plan.skipped += [item.member.name for item in items if item.member.kind == "symlink"]
    return [item for item in items if item.member.kind == "file"]
