"""WebDAV's locks. The supervisor keeps the table, so every replica sees the same one."""

import time
from collections.abc import Callable, Collection
from typing import Annotated

from pydantic import BaseModel, Field

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_executor.protocol.calls.shell import SwapNote

LOCKS = 256
OWNER_BYTES = 1024

_NOTE = "dav-locks"
_ATTEMPTS = 20


class Lock(BaseModel):
    token: Annotated[str, Field(pattern=r"^urn:uuid:[-0-9a-f]{36}$")]
    # Percent-encoded.
    root: Annotated[str, Field(pattern=r"^[!-~]*$")]
    deep: bool
    shared: bool
    identity: str
    # The XML that the client gave to describe itself.
    owner: Annotated[str, Field(max_length=OWNER_BYTES)]
    ends_at: Annotated[float, Field(ge=0, lt=2**35)]

    @property
    def path(self) -> FilePath:
        return FilePath.from_url(self.root)

    def covers(self, path: FilePath) -> bool:
        return self.path == path or (self.deep and self.path.holds(path))

    def conflicts_with(self, other: "Lock") -> bool:
        return (self.covers(other.path) or other.covers(self.path)) and not (self.shared and other.shared)


class _Note(BaseModel):
    version: int
    value: Annotated[list[Lock], Field(max_length=LOCKS)] | None
    stored: bool

    @property
    def locks(self) -> list[Lock]:
        return [lock for lock in self.value or [] if lock.ends_at > time.time()]


class Locks:
    def __init__(self, files: Files) -> None:
        self._files = files

    async def read(self, caller: Caller) -> list[Lock]:
        return (await self._files.change(caller, SwapNote(name=_NOTE), _Note)).locks

    async def update(self, caller: Caller, change: Callable[[list[Lock]], list[Lock]]) -> None:
        note = await self._files.change(caller, SwapNote(name=_NOTE), _Note)
        for _ in range(_ATTEMPTS):
            if len(locks := change(note.locks)) > LOCKS:
                break
            swap = SwapNote(name=_NOTE, version=note.version, value=[lock.model_dump() for lock in locks])
            if (note := await self._files.change(caller, swap, _Note)).stored:
                return
        raise ApiError(Code.TOO_MANY_REQUESTS, f"Too many locks at once: a workspace may have {LOCKS}.")


def require_tokens(locks: list[Lock], held: Collection[str], path: FilePath) -> None:
    """Of the locks on a path, which are several only when they are shared, one must be held."""
    covering = [lock for lock in locks if lock.covers(path)]
    if covering and not any(lock.token in held for lock in covering):
        raise ApiError(Code.LOCKED, f"{str(covering[0].path)!r} is locked by another WebDAV client.")
