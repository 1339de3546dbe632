"""A command's output, much as a terminal would have left it. Pure."""

import re

from markupsafe import Markup, escape

from execbay_api.pages.agent_text import visible

# A control sequence, which the output's end may have cut; a title or a link; a short escape; the bell.
_CODE = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~]|\Z)|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-Z\\^-~]|\x07"
)
# No code can hide text: black and white, which may be the background, are left as the page's colour.
_COLOURS = dict(enumerate(["", "red", "green", "orange", "blue", "magenta", "cyan", ""]))


def screen(output: str) -> Markup:
    """Colours are kept, other codes are dropped, and a progress bar shows its last state."""
    lines: list[list[Markup]] = [[]]
    colour, is_bold, is_at_start, position = "", False, False, 0
    for code in [*_CODE.finditer(output), None]:
        for piece in re.split(r"([\r\n])", output[position : code.start() if code else None]):
            if piece == "\n":
                lines.append([])
            elif piece == "\r":
                is_at_start = True
            elif piece:
                if is_at_start:
                    lines[-1], is_at_start = [], False
                lines[-1].append(_styled(piece, colour, is_bold))
        if code:
            position = code.end()
            if code[2] == "m":
                colour, is_bold = _after(code[1], colour, is_bold)
    return Markup("\n".join(map("".join, lines)))


def _styled(text: str, colour: str, is_bold: bool) -> Markup:
    classes, shown = f"{colour} {'bold' * is_bold}".strip(), escape(visible(text))
    return Markup(f'<span class="{classes}">{shown}</span>') if classes else shown


def _after(parameters: str, colour: str, is_bold: bool) -> tuple[str, bool]:
    numbers = (int(each[:4] or 0) if each.isdecimal() or not each else -1 for each in parameters.split(";"))
    for number in numbers:
        if number in (0, 1, 22):
            is_bold = number == 1
        if number == 0 or number // 10 in (3, 9):
            colour = _COLOURS.get(number % 10, "")
        if number in (38, 48):
            # A colour by its index, or by its three parts.
            for _ in range(1 if next(numbers, 0) == 5 else 3):
                next(numbers, 0)
    return colour, is_bold
