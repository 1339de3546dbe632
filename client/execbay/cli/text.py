"""Text for a terminal. What an agent wrote must not be able to move the cursor or forge a line."""

import sys


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def print_table(heads: list[str], rows: list[list[str]], nothing: str) -> None:
    if not rows:
        print(nothing, file=sys.stderr)
        return
    table = [heads, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
