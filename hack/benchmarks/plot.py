"""Draws docs/speed.svg from the first table of docs/speed.md, so that each figure is written once."""

import math
import re
from html import escape
from pathlib import Path

_DOCS = Path(__file__).parents[2] / "docs"
_PARITY, _PER_DOUBLING, _ROW = 470, 58, 34


def render() -> str:
    table = (_DOCS / "speed.md").read_text().split("\n\n|")[1].partition("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    height = _ROW * len(rows) + 44
    marks = [_bar(_ROW * number + 14, cells) for number, cells in enumerate(rows)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{height}"',
            ' font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *marks,
            f'<path d="M{_PARITY} 6V{height - 28}" stroke="#1b2230"/>',
            f'<text x="{_PARITY}" y="{height - 10}" text-anchor="middle">',
            "slower ← the baseline → faster (log scale)</text>",
            "</svg>\n",
        ]
    )


def _bar(top: int, cells: list[str]) -> str:
    what, against, ours, baseline, *_ = cells
    measured, other = (float(re.sub(r"[^\d.]", "", each)) for each in (ours, baseline))
    gain = other / measured if "ms" in ours else measured / other
    width = round(math.log2(gain) * _PER_DOUBLING)
    label = escape(f"{what}, against {against}".replace("`", ""))
    return (
        f'<text x="10" y="{top + 15}">{label}</text>'
        f'<rect x="{_PARITY + min(0, width)}" y="{top}" width="{abs(width)}" height="20" '
        f'fill="{"#2059d6" if width >= 0 else "#b25a00"}"/>'
        f'<text x="{_PARITY + max(0, width) + 6}" y="{top + 15}">{gain:.2f}&#215;</text>'
    )


if __name__ == "__main__":
    (_DOCS / "speed.svg").write_text(render())
