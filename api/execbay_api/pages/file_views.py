"""What each page of the file browser shows, from its address's query."""

import contextlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast, get_args
from urllib.parse import parse_qs, quote, urlencode

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Entry, Order
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.reading import Reader
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.links.service import Links
from execbay_api.features.remedies import why_not_running
from execbay_api.pages import file_previews
from execbay_executor.protocol.ordering import Sort

_ROWS = 200
# Past this the page says that it waits for the files, and asks again by itself.
_WAKING_SECONDS = 1.5

Values = dict[str, Any]


class Query(NamedTuple):
    """As bytes, since a name need not be UTF-8."""

    fields: dict[str, bytes]

    @classmethod
    def parse(cls, query: bytes) -> Self:
        # Latin-1 maps each byte to itself.
        parsed = parse_qs(query.decode("latin-1"), encoding="latin-1")
        return cls({name: values[0].encode("latin-1") for name, values in parsed.items()})

    def text(self, name: str) -> str:
        return self.fields.get(name, b"").decode(errors="replace")

    @property
    def path(self) -> FilePath:
        return FilePath.from_bytes(self.fields.get("view") or self.fields.get("path", b""))

    @property
    def order(self) -> Order:
        sort = cast(Sort, self.text("sort")) if self.text("sort") in get_args(Sort) else "name"
        return Order(sort, "descending" in self.fields, self.text("search").strip())

    @property
    def after(self) -> bytes:
        with contextlib.suppress(ValueError):
            return bytes.fromhex(self.text("after"))
        return b""

    def changed(self, **fields: object) -> str:
        """The query of the first page, with these fields set, or left out where they are false."""
        kept = {name: self.fields.get(name) for name in ("path", "search", "sort", "descending")}
        chosen = {name: value for name, value in (kept | fields).items() if value}
        return "?" + urlencode(chosen, safe="/", quote_via=quote)


@dataclass(frozen=True)
class FileViews:
    view: WorkspaceView
    files: Files
    transfers: Transfers
    links: Links

    def standing(self, caller: Caller) -> Values:
        standing = self.view.executor_state(caller.current().workspace)
        return {"standing": standing, "why": why_not_running(standing)}

    async def is_awake(self, caller: Caller) -> bool:
        return await self.files.await_volume(caller, _WAKING_SECONDS)

    async def folder(self, caller: Caller, query: Query) -> Values:
        path = query.path
        page = await self.files.list_in_order(caller, path, query.order, query.after, _ROWS)
        rows = [(path / stat.name, Entry.of(path / stat.name, stat)) for stat in page.entries]
        return {"rows": rows, "listed": page}

    async def file(self, caller: Caller, query: Query, base: str) -> Values | None:
        """None for a folder."""
        try:
            reader = await Reader.open(self.files, self.transfers, caller, query.path)
        except ApiError as error:
            if error.code != Code.IS_A_FOLDER:
                raise
            return None
        return {
            "entry": Entry.of(query.path, reader.stat),
            "preview": await file_previews.preview(reader, query.path, base, query.text("as")),
        }

    async def shared(self, caller: Caller) -> Values:
        """Another credential's links are only counted: their addresses would outlive this one's end."""
        own = sorted(await self.links.list_own(caller), key=lambda link: (link.path, link.id))
        return {"links": own, "others": max(0, len(self.links.alive(caller.workspace)) - len(own))}
