"""The snapshots of one account, or of one workspace that has none. Pieces are shared only within a shelf.

Pieces and indexes are named by their digests. Nothing here looks inside a piece.
"""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from functools import cached_property
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from execbay_crds.meta import Model
from execbay_crds.snapshot import Failure
from execbay_executor.protocol.archive import Listing, Piece, digest_of
from execbay_executor.protocol.errors import RefusalError
from execbay_snapshots.failure import FailedError
from execbay_snapshots.objects import Objects

log = logging.getLogger(__name__)


class Index(Model):
    """Every later release must read this form."""

    version: Literal[1] = 1
    # The resource's, which keeps two snapshots of the same bytes apart.
    uid: str
    workspace: str
    account: str | None = None
    image: str
    workspace_image: str | None = None
    claim: str | None = None
    template: str | None = None
    taken_at: AwareDatetime
    new_bytes: int
    # As `Listing.encode` gives it.
    listing: str

    @cached_property
    def contents(self) -> Listing:
        return Listing.decode(self.listing.encode())


class Shelf:
    def __init__(self, objects: Objects, folder: str, installation: str, damaged: set[str]) -> None:
        self._objects = objects
        self._folder = folder
        self._installation = installation
        # Pieces that came back wrong, which the next snapshot that has them stores again.
        self._damaged = damaged
        self._in_use: Counter[str] = Counter()
        # During a sweep, all that has been in use since it began.
        self._spared: set[str] | None = None
        self._sweeping, self._deleting = asyncio.Lock(), asyncio.Lock()

    async def keep(self, digest: str, until: contextlib.ExitStack) -> None:
        """No sweep takes this piece, or this index and its pieces, before `until` is closed."""
        self._in_use[digest] += 1
        until.callback(self._let_go, digest)
        if self._spared is not None:
            self._spared.add(digest)
            # It may be the one that is going just now.
            async with self._deleting:
                pass

    async def has(self, piece: Piece) -> bool:
        name = self._piece(piece.digest)
        return name not in self._damaged and await self._objects.size(name) == piece.size

    async def put(self, piece: Piece, data: bytes) -> None:
        await self._objects.put(self._piece(piece.digest), data)
        self._damaged.discard(self._piece(piece.digest))

    async def get(self, piece: Piece) -> bytes:
        try:
            return await self._checked(self._piece(piece.digest), piece.digest)
        except FailedError as error:
            if error.reason == Failure.DAMAGED:
                self._damaged.add(self._piece(piece.digest))
            raise

    async def add(self, index: Index, until: contextlib.ExitStack) -> str:
        """Returns the index's digest, which must be in its resource before `until` is closed."""
        data = index.model_dump_json(by_alias=True).encode()
        await self.keep(digest := digest_of(data), until)
        await self._objects.put(self._mark(digest), b"")
        await self._objects.put(self._index(digest), data)
        await self._objects.flush(*(f"{self._folder}/{each}" for each in ("pieces", "marks", "indexes")))
        return digest

    async def index(self, digest: str) -> Index:
        try:
            index = Index.model_validate_json(await self._checked(self._index(digest), digest))
            await asyncio.to_thread(lambda: index.contents)
        except (ValidationError, RefusalError):
            raise FailedError(Failure.DAMAGED, "A later release of execbay wrote the snapshot.") from None
        return index

    async def sweep(self, find_named: Callable[[], Awaitable[Collection[str]]]) -> bool:
        """Frees what no resource names. False if something was in use, and so had to be spared."""
        async with self._sweeping:
            self._spared = spared = set(self._in_use)
            try:
                await self._sweep_indexes(await find_named())
                if (needed := await self._needed_pieces()) is not None:
                    async for digest in self._objects.names(f"{self._folder}/pieces"):
                        if digest not in needed:
                            await self._delete(digest, self._piece(digest))
            finally:
                self._spared = None
            return not spared

    async def _sweep_indexes(self, named: Collection[str]) -> None:
        """An index goes only if this installation has marked it, having seen its resource.

        So a new cluster frees nothing while its resources are still on their way from a backup.
        """
        marks = [name async for name in self._objects.names(f"{self._folder}/marks")]
        marked = {name[-64:] for name in marks if name.startswith(f"{self._installation}.")}
        for digest in marked.difference(named):
            its_marks = [f"{self._folder}/marks/{name}" for name in marks if name.endswith(digest)]
            await self._delete(digest, self._index(digest), *its_marks)
        async for digest in self._objects.names(f"{self._folder}/indexes"):
            if digest in named and digest not in marked:
                await self._objects.put(self._mark(digest), b"")

    async def _needed_pieces(self) -> set[str] | None:
        needed = set[str]()
        async for digest in self._objects.names(f"{self._folder}/indexes"):
            try:
                needed.update(piece.digest for piece in (await self.index(digest)).contents.pieces())
            except FailedError as error:
                if error.reason != Failure.DAMAGED:
                    raise
                log.error("No piece in %s is freed while the index %s can't be read", self._folder, digest)
                return None
        return needed

    async def _delete(self, digest: str, *names: str) -> None:
        async with self._deleting:
            if digest not in (self._spared or ()):
                for name in names:
                    await self._objects.delete(name)

    def _let_go(self, digest: str) -> None:
        self._in_use[digest] -= 1
        if not self._in_use[digest]:
            del self._in_use[digest]

    async def _checked(self, name: str, digest: str) -> bytes:
        data = await self._objects.get(name)
        if data is None or await asyncio.to_thread(digest_of, data) != digest:
            flaw = "is missing from the store" if data is None else "does not match its digest"
            raise FailedError(Failure.DAMAGED, f"A part of the snapshot {flaw}.")
        return data

    def _piece(self, digest: str) -> str:
        return f"{self._folder}/pieces/{digest}"

    def _index(self, digest: str) -> str:
        return f"{self._folder}/indexes/{digest}"

    def _mark(self, digest: str) -> str:
        return f"{self._folder}/marks/{self._installation}.{digest}"
