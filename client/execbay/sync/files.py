# Written by hack/generate from execbay/aio. Do not edit.
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal
from urllib.parse import quote

from execbay import disk
from execbay.errors import BusyError, ConflictError, ForbiddenError, UnreachableError
from execbay.folders.plan import Copied
from execbay.models import Entry, Link, Unpacked
from execbay.remote_paths import archive_route, checksums_route, file_route
from execbay.sync.folders import FolderCopy
from execbay.sync.transport import Patience, Transport

# Told of each number of bytes that has been moved, or that need not be.
Progress = Callable[[int], object]

PART_BYTES = 64 * 1024 * 1024


def _matching(etag: str | None) -> dict[str, str]:
    return {} if etag is None else {"If-Match": etag}


class Files:
    """Paths are relative to /workspace."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def read(self, path: str) -> bytes:
        content = bytearray()
        for piece in self.stream(path):
            content += piece
        return bytes(content)

    def read_text(self, path: str) -> str:
        return (self.read(path)).decode()

    def stream(self, path: str, offset: int = 0, etag: str | None = None) -> Iterator[bytes]:
        """Goes on where it was after a broken connection. A file that changed by then is a conflict."""
        patience = Patience(self._transport.retry_seconds)
        while True:
            headers = {
                **({"Range": f"bytes={offset}-"} if offset else {}),
                **({"If-Match": etag} if etag else {}),
            }
            try:
                with self._transport.open("GET", file_route(path), headers=headers) as response:
                    etag = response.headers["etag"]
                    # A proxy may drop the Range, and the whole file comes.
                    repeated = offset if response.status_code == 200 else 0
                    for piece in response.iter_bytes():
                        piece, repeated = piece[repeated:], max(0, repeated - len(piece))
                        offset, patience = offset + len(piece), Patience(self._transport.retry_seconds)
                        yield piece
                return
            except (BusyError, UnreachableError) as failure:
                patience.outlast(failure)

    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        mode: int | None = None,
        modified: int | None = None,
        if_match: str | None = None,
        overwrite: bool = True,
    ) -> Entry:
        """Replaces the file in one step, and makes missing folders. `if_match` is the `etag` it must have."""
        data = content.encode() if isinstance(content, str) else content
        query = {"mode": None if mode is None else f"{mode:03o}", "modified": modified}
        headers = _matching(if_match) | ({} if overwrite else {"If-None-Match": "*"})
        return Entry(
            **self._transport.call("PUT", file_route(path), body=lambda: data, params=query, headers=headers)
        )

    def list(
        self,
        path: str = "",
        *,
        sort: Literal["name", "size", "modified"] | None = None,
        descending: bool = False,
        search: str = "",
    ) -> Iterator[Entry]:
        """`search` keeps the names that contain it, in any case. With any option, folders come first."""
        order = {"sort": sort, "descending": descending or None, "search": search or None}
        cursor: str | None = ""
        while cursor is not None:
            page = self._transport.call(
                "GET", file_route(path, is_folder=True), params={"cursor": cursor, **order}
            )
            for entry in page["entries"]:
                yield Entry(**entry)
            cursor = page["next_cursor"]

    def make_folder(self, path: str) -> Entry:
        return Entry(**self._transport.call("PUT", file_route(path, is_folder=True)))

    def move(self, path: str, to: str, *, overwrite: bool = False, if_match: str | None = None) -> None:
        self._change("PATCH", path, json={"to": to, "overwrite": overwrite}, headers=_matching(if_match))

    def delete(self, path: str, *, recursive: bool = False, if_match: str | None = None) -> None:
        self._change("DELETE", path, params={"recursive": recursive}, headers=_matching(if_match))

    def upload(self, source: str | os.PathLike[str], path: str, progress: Progress = bool) -> Entry:
        """One file, with its mode and time. A large one goes in parts, and a second try sends the rest."""
        local = disk.Source.of(disk.local_path(source))
        facts = {"mode": f"{local.mode:03o}", "modified": local.modified}
        if local.size <= PART_BYTES:
            return self._send(local, range(local.size), path, progress, facts)
        parent, _, name = path.rpartition("/")
        folder = f"{parent}/" * bool(parent) + disk.partial_name(name, local.version)
        self.make_folder(folder)
        present = {entry.path.rpartition("/")[2] for entry in self.list(folder)}
        parts = {
            str(start): range(start, min(start + PART_BYTES, local.size))
            for start in range(0, local.size, PART_BYTES)
        }
        for number, part in parts.items():
            if number in present:
                progress(len(part))
            else:
                self._send(local, part, f"{folder}/{number}", progress, {})
        local.require_unchanged()
        body = {"parts": [f"{folder}/{number}" for number in parts], **facts}
        entry = Entry(**self._transport.call("POST", file_route(path), json=body, timeout=700))
        self.delete(folder, recursive=True)
        return entry

    def download(self, entry: Entry | str, target: str | os.PathLike[str], progress: Progress = bool) -> None:
        """One file, with its mode and time. A second try goes on from what the first left beside `target`."""
        entry = self.stat(entry) if isinstance(entry, str) else entry
        if entry.type == "folder":
            raise ConflictError(409, "is_a_folder", f"{entry.path!r} is a folder. Use download_folder.")
        if entry.type != "file":
            code = "symlink_refused" if entry.type == "symlink" else "special_file"
            raise ForbiddenError(403, code, f"{entry.path!r} is not an ordinary file.")
        with disk.Draft(disk.local_path(target), entry) as draft:
            progress(draft.size)
            # An empty file is asked for too: the entry may be out of date.
            if draft.size < entry.size or not entry.size:
                for piece in self.stream(disk.exact_path(entry), draft.size, entry.etag):
                    progress(draft.write(piece))

    def upload_folder(
        self, source: str | os.PathLike[str], path: str, progress: Progress = bool, *, expect: Progress = bool
    ) -> Copied:
        """Merges what is in `source` into `path`, with links, modes and times. A second try sends the rest.

        `expect` is told first how many bytes will be moved.
        """
        return FolderCopy(self, self._transport, disk.local_path(source), path, progress).upload(expect)

    def download_folder(
        self, path: str, target: str | os.PathLike[str], progress: Progress = bool, *, expect: Progress = bool
    ) -> Copied:
        """The reverse of `upload_folder`. Whatever the workspace sends, nothing lands outside `target`."""
        return FolderCopy(self, self._transport, disk.local_path(target), path, progress).download(expect)

    def read_archive(self, path: str = "") -> Iterator[bytes]:
        """A folder as tar, in one attempt. It comes from where the agent is root, so don't trust it."""
        with self._transport.open("GET", archive_route(path)) as response:
            for piece in response.iter_bytes():  # noqa: UP028, RUF100 - for the generated twin
                yield piece

    def write_archive(self, path: str, archive: bytes | os.PathLike[str]) -> Unpacked:
        """Unpacks plain or gzipped tar, or a local file of it, into a folder."""

        def body() -> Iterator[bytes]:
            if isinstance(archive, bytes):
                yield archive
                return
            local = disk.Source.of(disk.local_path(archive))
            for piece in local.pieces(range(local.size)):  # noqa: UP028, RUF100
                yield piece

        return Unpacked(**self._transport.call("PUT", archive_route(path), body=body, timeout=400))

    def checksums(self, folder: str, names: Sequence[str]) -> Sequence[str | None]:
        """The SHA-256 of each. None for what is no file, is over 8 MiB, or is past 128 MiB in all."""
        body = {"members": [quote(os.fsencode(name)) for name in names]}
        return list((self._transport.call("POST", checksums_route(folder), json=body))["sha256"])

    def stat(self, path: str) -> Entry:
        return Entry(**self._transport.call("GET", file_route(path), params={"describe": True}))

    def read_any(self, path: str, *, user: str | None = None, most: int | None = None) -> bytes:
        """Any file of the container, with that user's rights. It stops soon after `most` bytes."""
        patience = Patience(self._transport.retry_seconds)
        while True:
            content = bytearray()
            try:
                with self._transport.open("GET", "v1/fs", params={"path": path, "user": user}) as response:
                    for piece in response.iter_bytes():
                        content += piece
                        if most is not None and len(content) > most:
                            break
                return bytes(content)
            except (BusyError, UnreachableError) as failure:
                patience.outlast(failure)

    def write_any(self, path: str, content: str | bytes, *, user: str | None = None) -> None:
        """Writes in place, as a shell's `>` does, but only once all of it has come. Makes missing folders."""
        data = content.encode() if isinstance(content, str) else content
        self._transport.call("PUT", "v1/fs", body=lambda: data, params={"path": path, "user": user})

    def _send(
        self, local: disk.Source, part: range, path: str, progress: Progress, query: dict[str, Any]
    ) -> Entry:
        reported = 0

        def body() -> Iterator[bytes]:
            nonlocal reported
            sent = 0
            for piece in local.pieces(part):
                yield piece
                sent += len(piece)
                progress(max(0, sent - reported))
                reported = max(sent, reported)

        headers = {"Content-Length": str(len(part))}
        return Entry(
            **self._transport.call("PUT", file_route(path), body=body, params=query, headers=headers)
        )

    def _change(self, method: str, path: str, **options: Any) -> None:
        self._transport.remove(file_route(path), method, **options)


class Links:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(self, path: str, *, expires_in: int = 3600) -> Link:
        return Link(**self._transport.call("POST", "v1/links", json={"path": path, "expires_in": expires_in}))

    def list(self) -> list[Link]:
        return [Link(**each) for each in (self._transport.call("GET", "v1/links"))["links"]]

    def revoke(self, link_id: str) -> None:
        self._transport.remove(f"v1/links/{quote(link_id, safe='')}")
