"""HTTP's conditions, ranges and file names. Pure."""

import re
from collections.abc import Mapping
from email.utils import format_datetime, mktime_tz, parsedate_tz
from urllib.parse import quote

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Conditions, Stat

_RANGE = re.compile(r"bytes=\s*([0-9]{0,30})-([0-9]{0,30})\s*", re.IGNORECASE)


def conditions_of(headers: Mapping[str, str]) -> Conditions:
    def tags(name: str) -> list[str] | None:
        if name not in headers:
            return None
        # A shell strips the quotes, and a compressing proxy adds W/.
        bare = [tag.strip().removeprefix("W/").strip('"') for tag in headers[name].split(",")]
        return [tag if tag == "*" else f'"{tag}"' for tag in bare]

    # HTTP has a malformed date ignored, and an ETag take the place of a date.
    since = None if "if-match" in headers else second_of(headers.get("if-unmodified-since", ""))
    return Conditions(tags("if-match"), tags("if-none-match"), since)


def second_of(http_date: str) -> int | None:
    date = parsedate_tz(http_date)
    return mktime_tz(date) if date and 1970 <= date[0] <= 9999 else None


def matches(tags: list[str] | None, stat: Stat) -> bool:
    return tags is not None and ("*" in tags or stat.etag in tags)


def last_modified(stat: Stat) -> str:
    return format_datetime(stat.modified_at, usegmt=True)


def requested_part(headers: Mapping[str, str], stat: Stat) -> range | None:
    """None for the whole file, which HTTP allows as the answer to several ranges or a malformed one."""
    match = _RANGE.fullmatch(headers.get("range", ""))
    if not match or headers.get("if-range", stat.etag) not in (stat.etag, last_modified(stat)):
        return None
    first, last = (int(each) if each else None for each in match.groups())
    if first is None:
        if last is None or (last and not stat.size):
            return None
        part = range(max(0, stat.size - last), stat.size)
    elif last is not None and last < first:
        return None
    else:
        part = range(first, stat.size if last is None else min(last + 1, stat.size))
    if not part:
        message = f"The file has {stat.size} bytes, and the range lies beyond them."
        raise ApiError(Code.RANGE_NOT_SATISFIABLE, message, {"Content-Range": f"bytes */{stat.size}"})
    return part


def attachment(name: bytes) -> dict[str, str]:
    """Every workspace shares one origin, so no file may ever be shown as a page."""
    text = name.decode(errors="replace")
    plain = re.sub(r'[^ -~]|["%\\;]', "_", text)
    return {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(text, safe='')}",
        "Content-Type": "application/octet-stream",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store, no-transform",
    }
