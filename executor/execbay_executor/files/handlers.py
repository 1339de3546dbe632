"""The file calls. Whatever touches the volume runs in a thread, so a slow disk holds no command up."""

import contextlib
import os
import stat
from asyncio import to_thread
from collections.abc import Callable, Iterator

from execbay_executor.files import archive, changes, checksums, entries, paths, search
from execbay_executor.files.draft import Draft
from execbay_executor.files.unpacking import Unpacking
from execbay_executor.protocol.calls.files import (
    Checksum,
    Copy,
    Delete,
    Describe,
    DescribeSpace,
    Download,
    DownloadArchive,
    Join,
    ListFolder,
    ListInOrder,
    MakeFolder,
    Move,
    Pack,
    PeekDescribe,
    PeekListFolder,
    SearchFiles,
    SetModified,
    SetProperties,
    Unpack,
    Upload,
)
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.protocol.limits import INLINE_BYTES, MIB
from execbay_executor.server.routes import C, Handler, route


async def describe(request: Describe, channel: Channel) -> None:
    def read() -> tuple[Message, bytes]:
        path = paths.from_wire(request.path)
        with paths.opened(path) as descriptor:
            status = os.fstat(descriptor)
            entry = entries.describe(path[-1] if path else "", status)
            if request.properties:
                entry["properties"] = entries.properties_of(descriptor).hex()
            small = request.content and stat.S_ISREG(status.st_mode) and status.st_size <= INLINE_BYTES
            return entry, os.read(descriptor, status.st_size) if small else b""

    with paths.explained():
        entry, content = await to_thread(read)
    await channel.send_message(entry)
    await channel.send_block(content)


async def download(request: Download, channel: Channel) -> None:
    """Sends a part of the file that the caller saw. A file may grow meanwhile, but not change."""

    def check(descriptor: int) -> None:
        status = os.fstat(descriptor)
        grew = status.st_ino == request.inode and status.st_size > request.size
        if not (grew or entries.etag(status) == request.etag):
            raise RefusalError(
                Refusal.FILE_CHANGED, f"{paths.shown(path)} changed while it was read. Try again."
            )

    path = paths.from_wire(request.path)
    position, end = request.start, request.end
    with paths.explained(), await to_thread(paths.opened, path) as descriptor:
        await to_thread(check, descriptor)
        await channel.send_message({})
        with _abandoning():
            while position < end:
                data = await to_thread(os.pread, descriptor, min(MIB, end - position), position)
                position += len(data)
                if not data or position == end:
                    await to_thread(check, descriptor)
                if not data:
                    break
                await channel.send(data)


async def download_archive(request: DownloadArchive, channel: Channel) -> None:
    path = paths.from_wire(request.path)
    await _send_archive(
        path, lambda top: archive.named_and_gzipped(top, (path or ["workspace"])[-1]), channel
    )


async def pack(request: Pack, channel: Channel) -> None:
    path = paths.from_wire(request.path)
    if request.members is None:
        await _send_archive(path, archive.contents, channel)
    else:
        members = [paths.from_wire(each) for each in request.members if each]
        await _send_archive(path, lambda _: archive.selection(path, members), channel)


async def unpack(request: Unpack, channel: Channel) -> None:
    with paths.explained():
        unpacking = await to_thread(Unpacking, paths.from_wire(request.path))
        try:
            while data := await channel.receive():
                await to_thread(unpacking.write, data)
            reply = await to_thread(unpacking.commit)
        finally:
            await to_thread(unpacking.close)
    await channel.send_message(reply)


async def upload(request: Upload, channel: Channel) -> None:
    with (
        paths.explained(),
        await to_thread(Draft, paths.from_wire(request.path), request, request.size) as draft,
    ):
        # This ends only at the caller's length-checked close; a stream that breaks raises.
        while data := await channel.receive():
            await to_thread(draft.write, data)
        reply = await to_thread(draft.commit)
    await channel.send_message(reply)


async def _send_archive(path: paths.Path, make: Callable[[int], archive.Pieces], channel: Channel) -> None:
    with paths.explained(), contextlib.ExitStack() as cleanup:
        folder = await to_thread(cleanup.enter_context, paths.folder(path))
        pieces = cleanup.enter_context(contextlib.closing(make(folder)))
        await channel.send_message({})
        with _abandoning():
            while piece := await to_thread(next, pieces, b""):
                await channel.send(piece)


def _in_a_thread(work: Callable[[C], Message]) -> Handler[C]:
    async def handle(request: C, channel: Channel) -> None:
        with paths.explained():
            reply = await to_thread(work, request)
        await channel.send_message(reply)

    return handle


@contextlib.contextmanager
def _abandoning() -> Iterator[None]:
    """Once bytes are on their way a refusal would pass for content, so the channel is given up instead."""
    try:
        with paths.explained():
            yield
    except RefusalError as refusal:
        raise StreamError(refusal.message) from refusal


ROUTES = [
    route(Describe, describe),
    route(Download, download),
    route(DownloadArchive, download_archive),
    route(Pack, pack),
    route(Unpack, unpack),
    route(Upload, upload),
    route(Checksum, _in_a_thread(checksums.of_members)),
    route(DescribeSpace, _in_a_thread(entries.describe_space)),
    route(SetModified, _in_a_thread(changes.set_modified)),
    route(ListFolder, _in_a_thread(entries.list_page)),
    route(ListInOrder, _in_a_thread(entries.list_in_order)),
    route(SearchFiles, search.search),
    route(MakeFolder, _in_a_thread(changes.make_folder)),
    route(Delete, _in_a_thread(changes.delete)),
    route(Move, _in_a_thread(changes.move)),
    route(Copy, _in_a_thread(changes.copy)),
    route(Join, _in_a_thread(changes.join)),
    route(SetProperties, _in_a_thread(changes.set_properties)),
]
PEEKING_ROUTES = [route(PeekDescribe, describe), route(PeekListFolder, _in_a_thread(entries.list_page))]
