from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, Self, TypedDict

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from execbay_api.core.fields import ReplyBody, RequestBody, Time
from execbay_api.features.files.paths import FilePath
from execbay_executor.protocol.limits import LISTING_ENTRIES, PROPERTY_BYTES
from execbay_executor.protocol.ordering import Sort

FileType = Literal["file", "folder", "symlink", "other"]
Hex = Annotated[bytes, BeforeValidator(lambda text: bytes.fromhex(str(text)))]

_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Stat(BaseModel):
    """A supervisor's word on a file. Its ETag goes into a header, so its form is checked."""

    name: Annotated[Hex, Field(max_length=1024)]
    type: FileType
    size: Annotated[int, Field(ge=0, lt=2**63)]
    # A file's time can be anything, and must not break its folder's listing.
    modified: Annotated[
        float, Field(allow_inf_nan=False), AfterValidator(lambda time: min(max(time, 0), _LAST_SECOND))
    ]
    mode: Annotated[int, Field(ge=0, le=0o7777)] | None = None
    inode: Annotated[int, Field(ge=0, lt=2**64)]
    etag: Annotated[str, Field(pattern=r'^"[-0-9a-f]{1,60}"$')]
    properties: Annotated[Hex, Field(max_length=PROPERTY_BYTES)] = b""
    created: bool = False

    @property
    def modified_at(self) -> datetime:
        return datetime.fromtimestamp(int(self.modified), UTC)


class StatPage(BaseModel):
    entries: Annotated[list[Stat], Field(max_length=LISTING_ENTRIES)]
    next: Annotated[Hex, Field(max_length=1024)] | None


Count = Annotated[int, Field(ge=0, lt=2**80)]


class OrderedPage(StatPage):
    """With the number of entries that fit the search: in all, and on earlier pages."""

    total: Count
    earlier: Count


class Order(NamedTuple):
    sort: Sort = "name"
    descending: bool = False
    search: str = ""


class Space(BaseModel):
    """Bytes of the volume."""

    used: Count
    available: Count


class Unpacked(ReplyBody):
    files: Count
    folders: Count
    links: Count
    """Symbolic and hard."""
    skipped: Count
    """FIFOs and devices."""
    bytes: Count
    """Of the files."""


class Checksums(ReplyBody):
    sha256: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None]
    """One for each member. Null for what is no file, is over 8 MiB, or is past 128 MiB in all."""


class _ConditionFields(TypedDict):
    if_match: list[str] | None
    if_none_match: list[str] | None
    if_unmodified_since: int | None


class Conditions(NamedTuple):
    """ETags, or `*`, that the file must or must not have, and a second that it must not be newer than."""

    if_match: list[str] | None = None
    if_none_match: list[str] | None = None
    if_unmodified_since: int | None = None

    @property
    def wire(self) -> _ConditionFields:
        return {
            "if_match": self.if_match,
            "if_none_match": self.if_none_match,
            "if_unmodified_since": self.if_unmodified_since,
        }


class Entry(ReplyBody):
    name: str
    """Bytes that are not UTF-8 show as U+FFFD here and in `path`; `href` has them exactly."""
    path: str
    href: str
    """Its URL, relative to the base URL."""
    type: FileType
    size: int
    mode: str | None
    """In octal, such as `644`."""
    modified_at: Time
    etag: str

    @classmethod
    def of(cls, path: FilePath, stat: Stat) -> Self:
        is_folder = stat.type == "folder"
        return cls(
            name=path.name.decode(errors="replace"),
            path=str(path),
            href=f"files/{path.url}{'/' if is_folder and path.names else ''}",
            type=stat.type,
            size=0 if is_folder else stat.size,
            mode=None if stat.mode is None else f"{stat.mode:03o}",
            modified_at=stat.modified_at,
            etag=stat.etag,
        )


class Listing(ReplyBody):
    path: str
    entries: list[Entry]
    """Sorted by name, unless `sort` says otherwise."""
    next_cursor: str | None
    """The `cursor` of the next page; null on the last."""

    @classmethod
    def of(cls, path: FilePath, page: StatPage) -> Self:
        entries = [Entry.of(path / stat.name, stat) for stat in page.entries]
        return cls(path=str(path), entries=entries, next_cursor=page.next.hex() if page.next else None)


Mode = Annotated[str, Field(pattern="^0?[0-7]{3}$", description="In octal, such as `755`.")]
Second = Annotated[int, Field(ge=0, lt=2**33, description="The file's time, in seconds since 1970.")]


class _AttributeFields(TypedDict):
    modified: int | None
    mode: int | None


class Attributes(NamedTuple):
    modified: int | None = None
    mode: str | None = None

    @property
    def wire(self) -> _AttributeFields:
        return {"modified": self.modified, "mode": None if self.mode is None else int(self.mode, 8)}


class JoinRequest(RequestBody):
    parts: Annotated[list[str], Field(min_length=1, max_length=10_000)]
    """Files, relative to /workspace, in order. They are left as they are."""
    modified: Second | None = None
    mode: Mode | None = None


class MoveRequest(RequestBody):
    to: Annotated[str, Field(min_length=1)]
    """The new path, relative to /workspace. Missing folders are made."""
    overwrite: bool = False
    """Replaces a file that is there."""
