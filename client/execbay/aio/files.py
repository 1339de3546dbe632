import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from execbay import disk
from execbay.aio.transport import AsyncPatience, AsyncTransport
from execbay.errors import BusyError, ExecbayError, NotFoundError, UnreachableError
from execbay.models import Entry, Link

# Told of each number of bytes that has been moved, or that need not be.
Progress = Callable[[int], object]

PART_BYTES = 64 * 1024 * 1024


def _route(path: str, is_folder: bool = False) -> str:
    if path == "/workspace" or path.startswith("/workspace/"):
        path = path.removeprefix("/workspace").lstrip("/")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if path.startswith("/") or ".." in names:
        advice = "For other places use a command, or the SDK's read_any and write_any."
        raise ExecbayError(f"{path!r} is not under /workspace. {advice}")
    return "files/" + quote(os.fsencode("/".join(names))) + ("/" if is_folder and names else "")


class AsyncFiles:
    """Paths are relative to /workspace."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def read(self, path: str) -> bytes:
        content = bytearray()
        async for piece in self.stream(path):
            content += piece
        return bytes(content)

    async def read_text(self, path: str) -> str:
        return (await self.read(path)).decode()

    async def stream(self, path: str, offset: int = 0, etag: str | None = None) -> AsyncIterator[bytes]:
        """Goes on where it was after a broken connection. A file that changed by then is a conflict."""
        patience = AsyncPatience(self._transport.retry_seconds)
        while True:
            headers = {
                **({"Range": f"bytes={offset}-"} if offset else {}),
                **({"If-Match": etag} if etag else {}),
            }
            try:
                async with self._transport.open("GET", _route(path), headers=headers) as response:
                    etag = response.headers["etag"]
                    async for piece in response.aiter_bytes():
                        offset, patience = offset + len(piece), AsyncPatience(self._transport.retry_seconds)
                        yield piece
                return
            except (BusyError, UnreachableError) as failure:
                await patience.outlast(failure)

    async def write(self, path: str, content: str | bytes, *, mode: int | None = None) -> Entry:
        """Replaces the file in one step, and makes missing folders."""
        data = content.encode() if isinstance(content, str) else content
        query = {"mode": None if mode is None else f"{mode:03o}"}
        return Entry(**await self._transport.call("PUT", _route(path), body=lambda: data, params=query))

    async def list(self, path: str = "") -> AsyncIterator[Entry]:
        cursor: str | None = ""
        while cursor is not None:
            page = await self._transport.call("GET", _route(path, is_folder=True), params={"cursor": cursor})
            for entry in page["entries"]:
                yield Entry(**entry)
            cursor = page["next_cursor"]

    async def make_folder(self, path: str) -> Entry:
        return Entry(**await self._transport.call("PUT", _route(path, is_folder=True)))

    async def move(self, path: str, to: str, *, overwrite: bool = False) -> None:
        await self._change("PATCH", path, json={"to": to, "overwrite": overwrite})

    async def delete(self, path: str, *, recursive: bool = False) -> None:
        await self._change("DELETE", path, params={"recursive": recursive})

    async def upload(self, source: str | os.PathLike[str], path: str, progress: Progress = bool) -> Entry:
        """One file, with its mode and time. A large one goes in parts, and a second try sends the rest."""
        local = disk.Source.of(Path(source))
        facts = {"mode": f"{local.mode:03o}", "modified": local.modified}
        if local.size <= PART_BYTES:
            return await self._send(local, range(local.size), path, progress, facts)
        parent, _, name = path.rpartition("/")
        folder = f"{parent}/" * bool(parent) + disk.partial_name(name, local.version)
        await self.make_folder(folder)
        present = {entry.path.rpartition("/")[2] async for entry in self.list(folder)}
        parts = {
            str(start): range(start, min(start + PART_BYTES, local.size))
            for start in range(0, local.size, PART_BYTES)
        }
        for number, part in parts.items():
            if number in present:
                progress(len(part))
            else:
                await self._send(local, part, f"{folder}/{number}", progress, {})
        local.require_unchanged()
        body = {"parts": [f"{folder}/{number}" for number in parts], **facts}
        entry = Entry(**await self._transport.call("POST", _route(path), json=body, timeout=700))
        await self.delete(folder, recursive=True)
        return entry

    async def download(
        self, entry: Entry | str, target: str | os.PathLike[str], progress: Progress = bool
    ) -> None:
        """One file, with its mode and time. A second try goes on from what the first left beside `target`."""
        entry = await self.stat(entry) if isinstance(entry, str) else entry
        with disk.Draft(Path(target), entry) as draft:
            progress(draft.size)
            if draft.size < entry.size:
                async for piece in self.stream(disk.exact_path(entry), draft.size, entry.etag):
                    progress(draft.write(piece))

    async def stat(self, path: str) -> Entry:
        return Entry(**await self._transport.call("GET", _route(path), params={"describe": True}))

    async def read_any(self, path: str, *, user: str | None = None, most: int | None = None) -> bytes:
        """Any file of the container, with that user's rights. It stops soon after `most` bytes."""
        patience = AsyncPatience(self._transport.retry_seconds)
        while True:
            content = bytearray()
            try:
                async with self._transport.open(
                    "GET", "v1/fs", params={"path": path, "user": user}
                ) as response:
                    async for piece in response.aiter_bytes():
                        content += piece
                        if most is not None and len(content) > most:
                            break
                return bytes(content)
            except (BusyError, UnreachableError) as failure:
                await patience.outlast(failure)

    async def write_any(self, path: str, content: str | bytes, *, user: str | None = None) -> None:
        """Writes in place, as a shell's `>` does, and makes missing folders."""
        data = content.encode() if isinstance(content, str) else content
        await self._transport.call("PUT", "v1/fs", body=lambda: data, params={"path": path, "user": user})

    async def _send(
        self, local: disk.Source, part: range, path: str, progress: Progress, query: dict[str, Any]
    ) -> Entry:
        reported = 0

        async def body() -> AsyncIterator[bytes]:
            nonlocal reported
            sent = 0
            for piece in local.pieces(part):
                yield piece
                sent += len(piece)
                progress(max(0, sent - reported))
                reported = max(sent, reported)

        headers = {"Content-Length": str(len(part))}
        return Entry(
            **await self._transport.call("PUT", _route(path), body=body, params=query, headers=headers)
        )

    async def _change(self, method: str, path: str, **options: Any) -> None:
        """An attempt whose answer was lost may be why the next finds nothing there."""
        doubts: set[bool] = set()
        try:
            await self._transport.call(method, _route(path), on_doubt=lambda: doubts.add(True), **options)
        except NotFoundError:
            if not doubts:
                raise


class AsyncLinks:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def create(self, path: str, *, expires_in: int = 3600) -> Link:
        return Link(
            **await self._transport.call("POST", "v1/links", json={"path": path, "expires_in": expires_in})
        )

    async def list(self) -> list[Link]:
        return [Link(**each) for each in (await self._transport.call("GET", "v1/links"))["links"]]

    async def revoke(self, link_id: str) -> None:
        await self._transport.call("DELETE", f"v1/links/{quote(link_id, safe='')}")
