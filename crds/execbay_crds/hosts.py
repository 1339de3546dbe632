"""The Hosts table of a workspace's Markdown documents. Pure."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import ValidationError

from execbay_crds.meta import GROUP, Model
from execbay_crds.target import Destination

# On the ConfigMap that holds what the owner accepted.
HOSTS_LABEL = f"{GROUP}/hosts"
ENTRY = "hosts.json"

SUFFIXES = (".md", ".markdown")
ROWS = 200
TABLE_CHARACTERS = 64 * 1024

_PREFERRED = "infra.md"
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_DASHES = "Below its header must be a row of dashes with as many cells."
_REQUIRED = ("ref", "host", "user")
_NOTHING = ("", "-", "\N{EN DASH}", "\N{EM DASH}")
_COLUMNS = {
    **{name: name for name in (*_REQUIRED, "port", "key", "via", "notes")},
    "hostkey": "hostKey",
    "note": "notes",
    "hostname": "host",
    "username": "user",
}
_EXPECTED = {
    "ref": "one word of letters, digits, dots, dashes and underscores",
    "host": "a name or an address, with no user and no port",
    "user": "an account's name",
    "port": "a number from 1 to 65535",
    "key": "a reference such as vault://service/key",
    "via": "the ref of another row",
    "hostKey": "a public key such as ssh-ed25519 AAAA…",
    "notes": "a text of at most 1,000 characters",
}


class Problem(Model):
    error: str
    message: str
    document: str | None = None
    # Counted from the first row below the header.
    row: int | None = None
    ref: str | None = None


class Hosts(Model):
    """What the owner is shown, and accepts. It is stored as JSON, so every release must read this form."""

    version: Literal[1] = 1
    document: str | None = None
    # The table's own lines, as they stand in the document.
    text: str = ""
    problems: list[Problem] = []

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Row(NamedTuple):
    number: int
    destination: Destination


def config_map_name(workspace: str) -> str:
    return f"{workspace}.hosts"


def choose(documents: Mapping[str, bytes | None]) -> Hosts:
    """The table that counts. A document that was too large to read is None."""
    name, text, problems = None, "", []
    for each in sorted(documents, key=lambda each: (each.lower() != _PREFERRED, each.casefold(), each)):
        for found in _tables(each, documents[each]):
            if isinstance(found, Problem):
                problems.append(found)
            elif name is None:
                name, text = each, found
            else:
                message = f"{each} has a further Hosts table, which is ignored: the first in {name} counts."
                problems.append(Problem(error="multiple_hosts_tables", message=message, document=each))
    return Hosts(document=name, text=text, problems=[*dict.fromkeys(problems)][:ROWS])


def read_rows(hosts: Hosts) -> tuple[list[Row], list[Problem]]:
    def problem(error: str, message: str, row: int | None = None, ref: str | None = None) -> Problem:
        return Problem(error=error, message=message, document=hosts.document, row=row, ref=ref and ref[:63])

    tree = SyntaxTreeNode(_MARKDOWN.parse(hosts.text))
    lines = [[_plain(cell) for cell in node.children] for node in tree.walk() if node.type == "tr"]
    if not lines:
        return [], []
    columns = [_COLUMNS.get(re.sub(r"[\W_]", "", head.lower())) for head in lines[0]]
    for column in _EXPECTED:
        if columns.count(column) > 1:
            return [], [problem("duplicate_column", f"The Hosts table has the column {column} twice.")]
        if column in _REQUIRED and column not in columns:
            return [], [problem("missing_column", f"The Hosts table's first row has no column {column}.")]
    rows: list[Row] = []
    problems = [
        problem("unknown_column", f"The column {head[:60]!r} means nothing here, and is ignored.")
        for head, column in zip(lines[0], columns, strict=True)
        if head and column is None
    ][:ROWS]
    for number, line in enumerate(lines[1 : ROWS + 1], start=1):
        cells = {
            name: cell for name, cell in zip(columns, line, strict=True) if name and cell not in _NOTHING
        }
        try:
            if cells:
                rows.append(Row(number, Destination.model_validate(cells)))
        except ValidationError as error:
            column = str(error.errors()[0]["loc"][0])
            # A key's cell is not repeated: someone may have pasted the key itself.
            shown = (
                "empty" if column not in cells else "wrong" if column == "key" else repr(cells[column][:60])
            )
            message = f"{column} is {shown}, and must be {_EXPECTED[column]}."
            code = "invalid_" + column.replace("hostKey", "host_key")
            problems.append(problem(code, message, number, cells.get("ref")))
    if len(lines) > ROWS + 1:
        problems.append(problem("too_many_rows", f"Only the first {ROWS} rows count.", ROWS + 1))
    return rows, problems


def _tables(name: str, content: bytes | None) -> Iterator[str | Problem]:
    """The first table of each Hosts section."""

    def problem(error: str, flaw: str) -> Problem:
        return Problem(error=error, message=f"{name} {flaw}", document=name)

    if content is None:
        yield problem("document_too_large", "is over 256 KiB, and was not read.")
        return
    if b"\0" in content:
        yield problem("not_utf8", "is not UTF-8 text. Save it as UTF-8.")
        return
    if b"host" not in content.lower():
        return
    text = content.decode("utf-8-sig", errors="replace")
    lines, sections = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text), _sections(text)
    for is_hosts, blocks in sections:
        sources = [(block.type, "".join(lines[slice(*block.map)])) for block in blocks if block.map]
        tables = [source for kind, source in sources if kind == "table"]
        if not is_hosts:
            if not any(each for each, _ in sections) and any(map(_has_our_columns, tables)):
                yield problem(
                    "no_heading", "has a table with these columns, but no heading `## Hosts` above it."
                )
        elif not tables:
            yield problem("no_table", f"has no table under its Hosts heading. {_DASHES}")
        elif len(tables[0]) > TABLE_CHARACTERS:
            yield problem("table_too_large", "has a Hosts table of over 64 KiB.")
        else:
            yield from [tables[0], *filter(_has_our_columns, tables[1:])]
            below = sources[sources.index(("table", tables[0])) :]
            if any(kind == "paragraph" and source.count("|") >= 2 for kind, source in below):
                flaw = "has rows that are ignored, because a blank line or a comment ends a table."
                yield problem("rows_ignored", flaw)


def _sections(text: str) -> list[tuple[bool, list[SyntaxTreeNode]]]:
    """The document's blocks in runs, and whether each run is under a Hosts heading."""
    sections: list[tuple[bool, list[SyntaxTreeNode]]] = [(False, [])]
    level = None
    for block in SyntaxTreeNode(_MARKDOWN.parse(text)).children:
        if block.type != "heading":
            sections[-1][1].append(block)
        elif re.fullmatch(r"[\W\d_]*hosts[\W_]*", block.children[0].content.lower()):
            # A title "Hosts" may stand right above a heading "Hosts".
            if level is None or block.tag <= level:
                sections.append((True, []))
                level = block.tag
        elif level and block.tag <= level:
            sections.append((False, []))
            level = None
    return sections


def _has_our_columns(table: str) -> bool:
    return set(_REQUIRED) <= set(re.findall(r"[a-z]+", table.partition("\n")[0].lower()))


def _plain(cell: SyntaxTreeNode) -> str:
    """Without backticks, emphasis or a link's address. Text that is struck out must not count."""
    pieces = (
        "(struck out) " if node.type == "s" else node.content
        for node in cell.walk()
        if node.type in ("text", "code_inline", "html_inline", "s")
    )
    return "".join(pieces).strip()
