"""Searching the text of files. The supervisor does it, so it needs no program of the image."""

from typing import Annotated, Self

from pydantic import BaseModel, Field

from execbay_api.auth.caller import Caller
from execbay_api.core.fields import ReplyBody, RequestBody
from execbay_api.executors.calls import Connection, Executors
from execbay_api.features.files.models import Hex
from execbay_api.features.files.paths import FilePath
from execbay_executor.protocol.calls.files import SearchFiles

_MATCHES = 1000

Glob = Annotated[str, Field(max_length=1024)]


class SearchRequest(RequestBody):
    pattern: Annotated[str, Field(min_length=1, max_length=4096)]
    """A regular expression in Python's syntax, tried on each line."""
    path: str = ""
    """A folder or a file, relative to /workspace; by default, all of it."""
    literal: bool = False
    """Takes the pattern as plain text."""
    ignore_case: bool = False
    glob: Glob = ""
    """Only these files, such as `*.py` or `src/**/*.{ts,tsx}`."""
    exclude: Glob = ""
    """Not these files or folders, such as `{node_modules,.venv}`."""
    limit: Annotated[int, Field(ge=1, le=_MATCHES)] = 200
    """The most matches to return."""
    cursor: Annotated[str, Field(pattern="^(([0-9a-f]{2})*-[0-9]{1,18})?$", max_length=8200)] = ""
    """The previous reply's `next_cursor`."""


class Place(BaseModel):
    path: Annotated[Hex, Field(max_length=4096)]
    line: Annotated[int, Field(ge=1, lt=10**18)]

    @property
    def cursor(self) -> str:
        return f"{self.path.hex()}-{self.line}"


class Hit(Place):
    text: Annotated[str, Field(max_length=1000)]


class Found(BaseModel):
    """A supervisor's word on a search."""

    matches: Annotated[list[Hit], Field(max_length=_MATCHES)]
    next: Place | None
    timed_out: bool

    def first(self, count: int) -> Self:
        if count >= len(self.matches):
            return self
        return type(self)(matches=self.matches[:count], next=self.matches[count], timed_out=False)


class Match(ReplyBody):
    path: str
    line: int
    text: str
    """The line, or of a long one the part around the match."""


class Matches(ReplyBody):
    matches: list[Match]
    next_cursor: str | None
    """Null once everything has been searched."""
    timed_out: bool

    @classmethod
    def of(cls, found: Found) -> Self:
        matches = [
            Match(path=hit.path.decode(errors="replace"), line=hit.line, text=hit.text)
            for hit in found.matches
        ]
        return cls(
            matches=matches, next_cursor=found.next.cursor if found.next else None, timed_out=found.timed_out
        )


async def search(executors: Executors, caller: Caller, wish: SearchRequest) -> Found:
    caller.require("files")
    from_path, _, from_line = wish.cursor.partition("-")
    call = SearchFiles(
        path=FilePath.from_text(wish.path).wire,
        pattern=wish.pattern,
        literal=wish.literal,
        ignore_case=wish.ignore_case,
        glob=wish.glob,
        exclude=wish.exclude,
        limit=wish.limit,
        from_path=from_path,
        from_line=int(from_line or 1),
    )

    async def exchange(connection: Connection) -> Found:
        return Found.model_validate(await connection.stream.call(call))

    found = await executors.call_for_files(caller, exchange)
    # A key that was revoked during a long search gets none of what came of it.
    caller.current().require("files")
    return found
