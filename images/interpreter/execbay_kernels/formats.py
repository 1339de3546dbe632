"""An extension for the Python kernel: further forms of a value, beside those that IPython gives.

Types are named rather than imported, so a kernel that draws nothing never loads matplotlib.
"""

import json
from collections.abc import Callable
from typing import Any

from IPython.core.formatters import BaseFormatter

# Past these a form is left out. The text and the picture still come.
_CELLS = 100_000
_FORM_BYTES = 4 * 2**20


class _Formatter(BaseFormatter):  # type: ignore[misc]
    print_method = "_repr_for_execbay_"
    _return_type = dict

    def pop(self, *_: object) -> None:
        """When matplotlib loads, IPython takes figures out of every formatter, and puts back only its own."""


def load_ipython_extension(shell: Any) -> None:
    formatters = shell.display_formatter.formatters

    def add(kind: str) -> Any:
        formatters[kind] = formatter = _Formatter(parent=shell.display_formatter, format_type=kind)
        shell.display_formatter.active_types = [*shell.display_formatter.active_types, kind]
        return formatter

    tables = add("application/vnd.execbay.data+json")
    # pandas 3 changed the module that the class claims.
    for module in ("pandas", "pandas.core.frame"):
        tables.for_type_by_name(module, "DataFrame", _as_json(_columns))
    add("application/vnd.execbay.chart+json").for_type_by_name(
        "matplotlib.figure", "Figure", _as_json(_chart)
    )
    for kind in (dict, list):
        formatters["application/json"].for_type(kind, _as_json(_plain))
    formatters["text/plain"].for_type(str, _string)


def _as_json(convert: Callable[[Any], str | None]) -> Callable[[Any], Any]:
    def form(value: Any) -> Any:
        try:
            text = convert(value)
        except Exception:
            # The user's code has not failed, so it gets no traceback for a form that it never asked for.
            return None
        return json.loads(text, parse_constant=lambda _: None) if text and len(text) <= _FORM_BYTES else None

    return form


def _columns(frame: Any) -> str | None:
    if frame.size > _CELLS:
        return None
    return json.dumps({str(name): cells for name, cells in frame.to_dict("list").items()}, default=str)


def _chart(figure: Any) -> str | None:
    from e2b_charts.main import chart_figure_to_chart

    if sum(len(line.get_xydata()) for axes in figure.axes for line in axes.lines) > _CELLS:
        return None
    chart = chart_figure_to_chart(figure)
    return json.dumps(chart.model_dump(), default=_unboxed) if chart else None


def _unboxed(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _plain(value: Any) -> str | None:
    return json.dumps(value) if len(value) <= _CELLS else None


def _string(text: str, printer: Any, _cycle: bool) -> None:
    """A string that is the whole result comes without its quotes."""
    printer.text(text if len(printer.stack) == 1 else repr(text))
