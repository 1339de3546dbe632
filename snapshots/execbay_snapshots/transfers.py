"""Moves a snapshot's pieces between a pod and a shelf, a few at a time."""

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable, Iterable, Iterator
from weakref import WeakValueDictionary

from prometheus_client import Counter

from execbay_crds.snapshot import Failure
from execbay_executor.protocol.archive import Listing, Piece, too_large
from execbay_executor.protocol.calls.snapshots import RestoreSnapshot, TakeSnapshot
from execbay_executor.protocol.errors import ProtocolError, Refusal, RefusalError, StreamError
from execbay_executor.protocol.limits import MIB
from execbay_executor.protocol.snapshots import Restored, receive_snapshot, send_snapshot
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod
from execbay_kube.stream import Stream
from execbay_snapshots.failure import FailedError
from execbay_snapshots.shelf import Shelf

# One shelf can't take every place.
_TRANSFERS, _TRANSFERS_OF_A_SHELF = 12, 6
_PIECES_AT_ONCE = 8
_LOOKS_AT_ONCE = 32
# A pod has this long, and a second more for each MiB that has moved.
_PATIENCE_SECONDS = 300
_FAILURES = {
    Refusal.DISK_FULL: Failure.DISK_FULL,
    Refusal.ARCHIVE_TOO_LARGE: Failure.TOO_LARGE,
    Refusal.EXECUTOR_NOT_READY: Failure.INTERRUPTED,
}

_BYTES = Counter("execbay_snapshot_bytes", "Bytes written to the store, and read from it.", ["direction"])

Progress = Callable[[int], None]


class Transfers:
    def __init__(self, cluster: Cluster, max_bytes: int) -> None:
        self._cluster = cluster
        self._max_bytes = max_bytes
        self._places = asyncio.Semaphore(_TRANSFERS)
        self._places_of: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    async def take(
        self, pod: Pod, shelf: Shelf, likely: Iterable[Piece], until: contextlib.ExitStack
    ) -> tuple[Listing, set[Piece]]:
        """Returns the listing, and the pieces that were new. The caller must keep `likely` from sweeps."""
        known = await _present(shelf, likely)
        writes, seen, new = deque[asyncio.Task[None]](), set[str](), set[Piece]()

        async def write(piece: Piece, data: bytes) -> None:
            await shelf.keep(piece.digest, until)
            if not await shelf.has(piece):
                await shelf.put(piece, data)
                new.add(piece)
                _BYTES.labels("stored").inc(piece.size)

        async def keep(piece: Piece, data: bytes) -> None:
            progress(piece.size)
            if piece.digest not in seen:
                seen.add(piece.digest)
                writes.append(asyncio.create_task(write(piece, data)))
            while len(writes) >= _PIECES_AT_ONCE:
                await writes.popleft()

        try:
            async with self._stream_to(pod, shelf) as (stream, progress):
                with await stream.open(TakeSnapshot(max_bytes=self._max_bytes)) as channel:
                    listing = await receive_snapshot(channel, known, self._max_bytes, keep)
                # Each restore sends a piece as often as it is listed.
                if sum(piece.size for piece in listing.pieces()) > self._max_bytes:
                    raise too_large(f"with its repeated contents it passes {self._max_bytes} bytes")
                while writes:
                    await writes.popleft()
        finally:
            # A write that went on behind a failure would escape the sweep.
            await asyncio.gather(*writes, return_exceptions=True)
        return listing, new

    async def give(
        self, pod: Pod, shelf: Shelf, listing: Listing, call: RestoreSnapshot, begin: Callable[[], None]
    ) -> Restored:
        """`begin` is asked once the pod wants the pieces, and stops that by raising."""

        async def pieces() -> AsyncGenerator[bytes, None]:
            begin()
            wanted = listing.pieces()
            reads = deque(_reads(shelf, wanted, _PIECES_AT_ONCE))
            try:
                while reads:
                    data = await reads.popleft()
                    reads.extend(_reads(shelf, wanted, 1))
                    progress(len(data))
                    _BYTES.labels("read").inc(len(data))
                    yield data
            finally:
                await asyncio.gather(*reads, return_exceptions=True)

        async with self._stream_to(pod, shelf) as (stream, progress), contextlib.aclosing(pieces()) as source:
            with await stream.open(call) as channel:
                return await send_snapshot(channel, listing, source)

    @contextlib.asynccontextmanager
    async def _stream_to(self, pod: Pod, shelf: Shelf) -> AsyncIterator[tuple[Stream, Progress]]:
        def progress(count: int) -> None:
            if not deadline.expired():
                deadline.reschedule((deadline.when() or 0) + count / MIB)

        async with self._places_of.setdefault(shelf, asyncio.Semaphore(_TRANSFERS_OF_A_SHELF)), self._places:
            with _as_failure():
                stream = await Stream.connect(self._cluster, pod)
                try:
                    async with asyncio.timeout(_PATIENCE_SECONDS) as deadline:
                        yield stream, progress
                finally:
                    await stream.close()


async def _present(shelf: Shelf, pieces: Iterable[Piece]) -> dict[str, int]:
    present, rest = dict[str, int](), iter(set(pieces))
    while batch := list(itertools.islice(rest, _LOOKS_AT_ONCE)):
        present.update(itertools.compress(batch, await asyncio.gather(*map(shelf.has, batch))))
    return present


def _reads(shelf: Shelf, pieces: Iterator[Piece], count: int) -> list[asyncio.Task[bytes]]:
    return [asyncio.create_task(shelf.get(piece)) for piece in itertools.islice(pieces, count)]


@contextlib.contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except RefusalError as refusal:
        if refusal.code == Refusal.RESTART_REQUIRED:
            message = "The executor is too old for snapshots. POST /v1/restart renews it."
            raise FailedError(Failure.RESTART_REQUIRED, message) from None
        raise FailedError(_FAILURES.get(refusal.code, Failure.REFUSED), refusal.message) from None
    except ProtocolError as error:
        raise FailedError(Failure.REFUSED, f"The executor broke the protocol: {error}.") from None
    except StreamError as error:
        raise FailedError(Failure.INTERRUPTED, f"The connection to the pod broke: {error}.") from None
    except TimeoutError:
        raise FailedError(Failure.REFUSED, "The pod was too slow, and was given up.") from None
