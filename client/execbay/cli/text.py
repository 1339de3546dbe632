"""A command's result, as text or as JSON."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence

from execbay_crds.text import printable


def report(arguments: argparse.Namespace, text: str, /, **facts: object) -> None:
    print(json.dumps(facts, default=str) if arguments.json else text)


def lines(facts: Mapping[str, object]) -> str:
    """One for each fact that is known."""
    width = max(map(len, facts)) + 2
    return "\n".join(f"{name:<{width}}{printable(str(value))}" for name, value in facts.items() if value)


def print_table(arguments: argparse.Namespace, rows: Sequence[Mapping[str, object]], nothing: str) -> None:
    if arguments.json:
        print(json.dumps(rows, default=str))
    elif not rows:
        print(nothing, file=sys.stderr)
    else:
        heads = [name.upper().replace("_", " ") for name in rows[0]]
        table = [heads, *([printable(str(cell or "")) for cell in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for line in table:
            print("   ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
