"""From a kernel's messages to the lines that the API reads."""

import json
import re
from collections.abc import Iterator
from typing import Any

RESULT_BYTES = 16 * 2**20

# The API takes lines of 128 KiB, and JSON makes up to 6 bytes of a character.
_TEXT_CHARACTERS = 8192
_FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    "application/vnd.execbay.data+json": "data",
    "application/vnd.execbay.chart+json": "chart",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def line(kind: str, /, **fields: object) -> bytes:
    # Half of a surrogate pair can't be UTF-8.
    return json.dumps({"type": kind, **fields}, ensure_ascii=False).encode(errors="replace") + b"\n"


def error(name: str, value: str, traceback: str = "") -> bytes:
    half = _TEXT_CHARACTERS // 2
    if len(traceback) > _TEXT_CHARACTERS:
        traceback = f"{traceback[:half]}\n[...]\n{traceback[-half:]}"
    return line("error", name=name[:200], value=value[:2000], traceback=traceback)


def of_message(kind: str, content: dict[str, Any]) -> Iterator[bytes]:
    match kind:
        case "execute_input":
            yield line("count", count=content["execution_count"])
        case "stream":
            text, stream = content["text"], "stderr" if content["name"] == "stderr" else "stdout"
            for start in range(0, len(text), _TEXT_CHARACTERS):
                yield line(stream, text=text[start : start + _TEXT_CHARACTERS])
        case "error":
            # Bash's kernel gives an exit status, with no name.
            traceback = _COLOUR.sub("", "\n".join(content["traceback"]))
            yield error(content["ename"] or "ExitStatus", content["evalue"], traceback)
        case "execute_result" | "display_data" | "update_display_data":
            yield _result(content["data"], is_main=kind == "execute_result")


def _result(bundle: dict[str, Any], is_main: bool) -> bytes:
    """Its size goes ahead of it, so that the API can pass it on without holding it."""
    known = {name: bundle[kind] for kind, name in _FORMATS.items() if kind in bundle}
    extra = {kind: value for kind, value in bundle.items() if kind not in _FORMATS}
    # In ASCII, since the Python SDK also ends a line at U+2028.
    body = json.dumps({"type": "result", **known, "extra": extra, "is_main_result": is_main}).encode()
    if len(body) > RESULT_BYTES:
        return error("ResultTooLarge", f"A result is over {RESULT_BYTES >> 20} MiB. Write it to a file.")
    return line("result", size=len(body)) + body
