"""The Hosts table: as the workspace's documents have it now, and as its owner last accepted it."""

import asyncio
import difflib
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, Field

from execbay_crds import hosts
from execbay_crds.hosts import Hosts
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.routes import Table
from execbay_crds.text import printable
from execbay_executor.protocol.calls.files import Describe, ListFolder, PeekDescribe, PeekListFolder
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import INLINE_BYTES, LISTING_ENTRIES
from execbay_kube.stream import Stream

DOCUMENTS = 100

_PAGES = 10

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2}){0,255}$")]


class Document(BaseModel):
    name: _Hex
    type: str
    size: int
    etag: Annotated[str, Field(max_length=100)]


class _Page(BaseModel):
    entries: Annotated[list[Document], Field(max_length=LISTING_ENTRIES)]
    next: _Hex | None


@dataclass(frozen=True)
class Accepted:
    metadata: Metadata
    table: Table

    @classmethod
    def read(cls, config_map: Manifest) -> Self:
        """Raises ValueError for one that holds something else."""
        metadata = Metadata.model_validate(config_map["metadata"])
        content = Hosts.model_validate_json(config_map.get("data", {}).get(hosts.ENTRY, ""))
        return cls(metadata, Table.read(metadata.labels.get(WORKSPACE_LABEL, ""), content))


async def proposed(stream: Stream) -> Hosts:
    return await table_of(stream, await documents(stream))


async def table_of(stream: Stream, listed: list[Document], is_activity: bool = True) -> Hosts:
    contents: dict[str, bytes | None] = {}
    describe = Describe if is_activity else PeekDescribe
    for entry in listed:
        with await stream.open(describe(path=entry.name, content=True, properties=False)) as channel:
            channel.close()
            size = Document.model_validate(await channel.receive_reply()).size
            content = await channel.receive_block(INLINE_BYTES)
        contents[bytes.fromhex(entry.name).decode(errors="replace")] = (
            None if size > INLINE_BYTES else content
        )
    return await asyncio.to_thread(hosts.choose, contents)


def difference(before: Hosts, after: Hosts) -> list[str]:
    """Every line of both, behind `+`, `-` or a space. What is invisible, or reorders text, is escaped."""
    old, new = (
        [printable(line.rstrip("\r")) for line in each.text.split("\n") if line] for each in (before, after)
    )
    lines = list(difflib.unified_diff(old, new, n=len(old) + len(new), lineterm=""))[3:]
    return lines or [f" {line}" for line in new]


async def documents(stream: Stream, is_activity: bool = True) -> list[Document]:
    found: list[Document] = []
    after = ""
    list_folder = ListFolder if is_activity else PeekListFolder
    for _ in range(_PAGES):
        call = list_folder(path="", after=after, limit=LISTING_ENTRIES, properties=False)
        page = _Page.model_validate(await stream.call(call))
        found += [
            entry
            for entry in page.entries
            if entry.type == "file"
            and bytes.fromhex(entry.name).decode(errors="replace").lower().endswith(hosts.SUFFIXES)
        ]
        if len(found) > DOCUMENTS:
            break
        if not (after := page.next or ""):
            return found
    raise RefusalError(
        Refusal.FILE_ERROR,
        f"The top of /workspace has over {DOCUMENTS} Markdown files or over "
        f"{_PAGES * LISTING_ENTRIES} entries. Move some into a folder.",
    )
