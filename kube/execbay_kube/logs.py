"""Logs as one JSON object a line, for every server. JSON's escapes keep a user's text from forging a line."""

import logging
import sys
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonEncoder, JsonFormatter

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_encode = JsonEncoder().encode
# kopf attaches its settings to a record, and uvicorn a copy in colour.
_LEFT_OUT = [*RESERVED_ATTRS, "settings", "color_message"]


def configure(quiet: Iterable[str] = (), below: int = logging.WARNING) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    fields = "%(levelname)s %(name)s %(message)s"
    handler.setFormatter(
        JsonFormatter(fields, rename_fields=names, timestamp="time", reserved_attrs=_LEFT_OUT)
    )
    handler.addFilter(_add_request_id)
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for name in quiet:
        logging.getLogger(name).setLevel(below)


def audit(action: str, who: str | None, workspace: str, result: str, /, **what: object) -> None:
    """In the form of the other lines. Every command writes one, and `logging` costs several times as much."""
    line: dict[str, object] = {"level": "INFO", "logger": "audit", "message": action}
    line |= {"who": who, "workspace": workspace, "result": result, "what": what}
    if current := request_id.get():
        line["request_id"] = current
    sys.stderr.write(_encode(line | {"time": datetime.now(UTC).isoformat()}) + "\n")


def _add_request_id(record: logging.LogRecord) -> bool:
    if current := request_id.get():
        record.request_id = current
    return True
