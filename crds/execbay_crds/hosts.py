"""The Hosts table of a workspace's Markdown documents. Pure."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pydantic import ValidationError

from execbay_crds import hosts_markdown
from execbay_crds.hosts_markdown import REQUIRED, Complaint
from execbay_crds.meta import GROUP, Model
from execbay_crds.target import Destination

# On the ConfigMap that holds what the owner accepted.
HOSTS_LABEL = f"{GROUP}/hosts"
ENTRY = "hosts.json"

SUFFIXES = (".md", ".markdown")
ROWS = 200

_PREFERRED = "infra.md"
_NOTHING = ("", "-", "\N{EN DASH}", "\N{EM DASH}")
_COLUMNS = {
    **{name: name for name in (*REQUIRED, "port", "key", "via", "notes")},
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

    # The rules by which the text was shown, and so must be read. 1 is plain Markdown. 2 also knows comments
    # and indented rows, and refuses a row with too many or too few cells.
    version: Literal[1, 2] = 1
    document: str | None = None
    # The table's own lines, as they stand in the document.
    text: str = ""
    problems: list[Problem] = []

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    def has_the_table_of(self, other: "Hosts") -> bool:
        return (self.version, self.text) == (other.version, other.text)


class Row(NamedTuple):
    number: int
    destination: Destination


def config_map_name(workspace: str) -> str:
    return f"{workspace}.hosts"


def choose(documents: Mapping[str, bytes | None]) -> Hosts:
    """The table that counts. A document that was too large to read is None."""
    name, text, problems = None, "", []
    for each in sorted(documents, key=lambda each: (each.lower() != _PREFERRED, each.casefold(), each)):
        for found in _tables(documents[each]):
            if isinstance(found, Complaint):
                problems.append(Problem(error=found.error, message=f"{each} {found.flaw}", document=each))
            elif name is None:
                name, text = each, found
            else:
                message = f"{each} has a further Hosts table, which is ignored: the first in {name} counts."
                problems.append(Problem(error="multiple_hosts_tables", message=message, document=each))
    plain = Hosts(version=1, document=name, text=text, problems=[*dict.fromkeys(problems)][:ROWS])
    latest = plain.model_copy(update={"version": 2})
    # Where the rules agree, an accepted table stays accepted, and older replicas can read a new one.
    return plain if read_rows(plain) == read_rows(latest) else latest


def read_rows(hosts: Hosts) -> tuple[list[Row], list[Problem]]:
    def problem(error: str, message: str, row: int | None = None, ref: str | None = None) -> Problem:
        return Problem(error=error, message=message, document=hosts.document, row=row, ref=ref and ref[:63])

    if not (lines := hosts_markdown.lines_of(hosts.text, is_tidied=hosts.version > 1)):
        return [], []
    heads = lines[0].cells
    columns = [_COLUMNS.get(re.sub(r"[\W_]", "", head.lower())) for head in heads]
    for column in _EXPECTED:
        if columns.count(column) > 1:
            return [], [problem("duplicate_column", f"The Hosts table has the column {column} twice.")]
        if column in REQUIRED and column not in columns:
            return [], [problem("missing_column", f"The Hosts table's first row has no column {column}.")]
    rows: list[Row] = []
    problems = [
        problem("unknown_column", f"The column {head[:60]!r} means nothing here, and is ignored.")
        for head, column in zip(heads, columns, strict=True)
        if head and column is None
    ][:ROWS]
    for number, (line, width) in enumerate(lines[1 : ROWS + 1], start=1):
        cells = {
            name: cell for name, cell in zip(columns, line, strict=True) if name and cell not in _NOTHING
        }
        if width != len(heads) and (cells or width > len(heads)):
            message = f"The row has {width} cells and the header {len(heads)}, so some may have shifted. "
            if hosts.version > 1:
                advice = "Give each column a cell, also an empty one, and write a | inside a cell as \\|."
            else:
                advice = "It is still read as it was when it was accepted."
            problems.append(problem("wrong_cell_count", message + advice, number, cells.get("ref")))
            if hosts.version > 1:
                continue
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


def _tables(content: bytes | None) -> Iterator[str | Complaint]:
    if content is None:
        yield Complaint("document_too_large", "is over 256 KiB, and was not read.")
    elif b"\0" in content:
        yield Complaint("not_utf8", "is not UTF-8 text. Save it as UTF-8.")
    elif b"host" in content.lower():
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            if b"|" in content:
                yield Complaint("not_utf8", f"is not UTF-8 text, as line {line} shows. Save it as UTF-8.")
        else:
            yield from hosts_markdown.tables_in(text)
