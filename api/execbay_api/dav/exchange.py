"""One WebDAV request: who asks about which path, and which locks stand in the way."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fastapi import Request

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.dav import if_header
from execbay_api.dav.locks import Lock, Locks, require_tokens
from execbay_api.features.files.models import Stat
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web.base_url import base_path
from execbay_api.web.bodies import read_body
from execbay_executor.protocol.limits import KIB

_XML_BYTES = 64 * KIB


@dataclass
class Exchange:
    request: Request
    files: Files
    transfers: Transfers
    lock_table: Locks
    caller: Caller
    path: FilePath
    locks: list[Lock] = field(default_factory=list)
    # The tokens that the request names, of locks that this credential took.
    held: set[str] = field(default_factory=set)

    @property
    def root_url(self) -> str:
        return f"{base_path(self.request)}/dav/"

    def href(self, path: FilePath, stat: Stat) -> str:
        return self.root_url + path.url + ("/" if stat.type == "folder" and path.names else "")

    def path_of(self, url: str, header: str) -> FilePath:
        """The host is not compared: behind a proxy it differs from ours."""
        try:
            path = urlsplit(url).path
        except ValueError:
            path = ""
        if not (path + "/").startswith(self.root_url):
            raise ApiError(Code.INVALID_HEADER, f"{header}: the URL must be under {self.root_url}")
        return FilePath.from_url(path[len(self.root_url) :])

    def depth(self, *allowed: str) -> str:
        depth = self.request.headers.get("depth", "infinity").strip().lower()
        if depth not in allowed:
            raise ApiError(Code.INVALID_HEADER, f"Depth: must be {' or '.join(allowed)}.")
        return depth

    async def body(self) -> bytes:
        return await read_body(self.request, _XML_BYTES)

    async def stat(self) -> Stat:
        return (await self.files.read(self.caller, self.path, properties=True))[0]

    async def check_if(self) -> None:
        """Reads the locks, and judges the `If` header."""
        self.locks = await self.lock_table.read(self.caller)
        alternatives = if_header.parse(self.request.headers.get("if", "").strip())
        named = {term.value for alternative in alternatives for term in alternative.terms}
        self.held = {lock.token for lock in self.locks if lock.identity == self.caller.identity} & named
        for alternative in alternatives:
            path = self.path_of(alternative.resource, "If") if alternative.resource else self.path
            facts = {lock.token for lock in self.locks if lock.covers(path)}
            if stat := await self.files.find(self.caller, path):
                facts.add(stat.etag)
            if alternative.holds(facts):
                return
        if alternatives:
            raise ApiError(Code.PRECONDITION_FAILED, "No list in the If header holds.")

    def require_unlocked(self, path: FilePath) -> None:
        require_tokens(self.locks, self.held, path)

    def require_removable(self, path: FilePath) -> None:
        """Adding or removing a name changes its folder, and takes all that is below it."""
        for each in (path, path.parent, *(lock.path for lock in self.locks if path.holds(lock.path))):
            self.require_unlocked(each)

    async def require_parent(self, path: FilePath) -> None:
        """Unlike the file routes, WebDAV makes no folders on the way."""
        parent = await self.files.find(self.caller, path.parent)
        if parent is None or parent.type != "folder":
            raise ApiError(Code.PARENT_MISSING, f"The folder {str(path.parent)!r} does not exist.")

    async def drop_locks(self, path: FilePath) -> None:
        if any(path.holds(lock.path) for lock in self.locks):
            await self.lock_table.update(
                self.caller, lambda locks: [lock for lock in locks if not path.holds(lock.path)]
            )
