"""Finds the Hosts tables of a Markdown document, and splits one into its cells. Pure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

REQUIRED = ("ref", "host", "user")
TABLE_CHARACTERS = 64 * 1024

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_COMMENT = re.compile(r"\s*(#+|//)\s*(\|)?")
_HTML_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_DASHES = "Below its header must be a row of dashes with as many cells."
_INDENTED = "Its table is indented, which makes it a code block. Remove the spaces or the tab before it."
_HIDING_PLACES = {
    "fence": "a code fence",
    "blockquote": "a quote",
    "bullet_list": "a list",
    "ordered_list": "a list",
    "html_block": "a comment or other HTML",
}


class Complaint(NamedTuple):
    error: str
    # It follows the document's name.
    flaw: str


class Line(NamedTuple):
    # As many as the header has.
    cells: list[str]
    # How many were written.
    width: int


class _Block(NamedTuple):
    kind: str
    # As it is read, and as it stands in the document.
    text: str
    source: str


class _Section(NamedTuple):
    is_hosts: bool
    blocks: list[_Block]


def tables_in(document: str) -> Iterator[str | Complaint]:
    """The first table of each Hosts section, and any further one with its columns, as they stand there."""
    sections = _sections(document)
    if not any(section.is_hosts for section in sections):
        ours = [block for block in sections[0].blocks if _header_in(block.text)]
        if any(block.kind == "table" for block in ours):
            flaw = "has a table with these columns, but no heading `## Hosts` above it."
            yield Complaint("no_heading", flaw)
        elif any(block.kind == "code_block" for block in ours):
            yield Complaint("no_table", f"has no Hosts table. {_INDENTED}")
    for section, following in zip(sections, [*sections[1:], _Section(False, [])], strict=True):
        if section.is_hosts:
            yield from _tables_under_heading(section.blocks, following.blocks[:1])


def lines_of(table: str, is_tidied: bool) -> list[Line]:
    """The header, and then the rows."""
    lines = list(_tidied(table, follows_a_row=True)) if is_tidied else _lines(table)
    return [
        Line([_plain(cell) for cell in node.children], _width(lines[node.map[0]]))
        for node in SyntaxTreeNode(_MARKDOWN.parse("".join(lines))).walk()
        if node.type == "tr" and node.map
    ]


def _tables_under_heading(blocks: list[_Block], beyond: list[_Block]) -> Iterator[str | Complaint]:
    tables = [block for block in blocks if block.kind == "table"]
    if not tables:
        yield Complaint("no_table", f"has no table under its Hosts heading. {_why_no_table(blocks)}")
    elif len(tables[0].source) > TABLE_CHARACTERS:
        yield Complaint("table_too_large", "has a Hosts table of over 64 KiB.")
    else:
        yield from [tables[0].source, *(each.source for each in tables[1:] if _header_in(each.text))]
        below = [each for each in blocks[blocks.index(tables[0]) :] if each.kind not in ("table", "fence")]
        # A remark that starts with `# ` is a heading, so the rows below it begin the next section.
        below += [each for each in beyond if each.kind == "paragraph" and each.text.lstrip().startswith("|")]
        if any(line.count("|") >= 2 for each in below for line in _lines(_HTML_COMMENT.sub("", each.text))):
            cause = "a blank line, a heading, HTML, or a mark as of a list or a quote ends a table"
            yield Complaint("rows_ignored", f"has rows that are ignored, because {cause}.")


def _why_no_table(blocks: list[_Block]) -> str:
    for block in blocks:
        if header := _header_in(block.text):
            if block.kind in _HIDING_PLACES:
                return f"The one inside {_HIDING_PLACES[block.kind]} does not count."
            if _is_indented(header):
                return _INDENTED
    return _DASHES


def _sections(document: str) -> list[_Section]:
    """The document's blocks, in runs that are or are not under a Hosts heading."""
    sources, lines = _lines(document), list(_tidied(document, follows_a_row=False))
    sections, level = [_Section(False, [])], None
    for node in SyntaxTreeNode(_MARKDOWN.parse("".join(lines))).children:
        if node.type != "heading":
            span = slice(*node.map or (0, 0))
            sections[-1].blocks.append(_Block(node.type, "".join(lines[span]), "".join(sources[span])))
        elif re.fullmatch(r"[\W\d_]*hosts[\W_]*", node.children[0].content.lower()):
            # A title "Hosts" may stand right above a heading "Hosts".
            if level is None or node.tag <= level:
                sections.append(_Section(True, []))
                level = node.tag
        elif level and node.tag <= level:
            sections.append(_Section(False, []))
            level = None
    return sections


def _tidied(text: str, follows_a_row: bool) -> Iterator[str]:
    """Each line as its writer meant it, where Markdown would end the table or miss the heading."""
    for source in _lines(text):
        line = _ODD_SPACE.sub(" ", _INVISIBLE.sub("", source)).rstrip("\r\n")
        comment = _COMMENT.match(line)
        if comment and (comment[2] or (follows_a_row and line.count("|") >= 2)):
            line = "|"
        elif follows_a_row and "|" in line:
            line = line.lstrip()
        follows_a_row = "|" in line and not (_is_indented(line) or line.lstrip().startswith("#"))
        yield f"{line}\n"


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)


def _is_indented(line: str) -> bool:
    return line.expandtabs(4).startswith("    ")


def _header_in(text: str) -> str | None:
    lines = (line for line in text.split("\n") if "|" in line)
    return next((line for line in lines if set(REQUIRED) <= set(re.findall(r"[a-z]+", line.lower()))), None)


def _width(line: str) -> int:
    cells = re.split(r"(?<!\\)\|", line.strip())
    return len(cells) - (cells[0] == "") - (len(cells) > 1 and cells[-1] == "")


def _plain(cell: SyntaxTreeNode) -> str:
    """Without backticks, emphasis or a link's address. Text that is struck out must not count."""
    pieces = (
        "(struck out) " if node.type == "s" else node.content
        for node in cell.walk()
        if node.type in ("text", "code_inline", "html_inline", "s")
    )
    return "".join(pieces).strip()
