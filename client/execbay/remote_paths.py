"""Paths in the workspace, and their URLs."""

import os
import posixpath
from urllib.parse import quote

from execbay.errors import UsageError


def file_route(path: str, is_folder: bool = False) -> str:
    encoded = _encoded(path)
    return f"files/{encoded}" + ("/" if is_folder and encoded else "")


def archive_route(path: str) -> str:
    return f"v1/archive?{_query(path)}"


def checksums_route(path: str) -> str:
    return f"v1/checksums?{_query(path)}"


def inside(folder: str, name: str) -> str:
    """With `./` for /workspace, so that a name of `~` is not taken for a home folder."""
    return posixpath.join(folder or ".", name) if name else folder


def _query(path: str) -> str:
    encoded = _encoded(path)
    return "path=" + ("./" if encoded.startswith("%7E") else "") + encoded


def _encoded(path: str) -> str:
    relative = path
    if path == "/workspace" or path.startswith("/workspace/"):
        relative = path.removeprefix("/workspace").lstrip("/")
    names = [name for name in relative.split("/") if name not in ("", ".")]
    if relative.startswith("/") or ".." in names:
        advice = "For other places use a command, or the SDK's read_any and write_any."
        raise UsageError(f"{path!r} is not under /workspace. {advice}")
    encoded = quote(os.fsencode("/".join(names)))
    # The API takes a bare `~` for a mistake, and an encoded one for a name.
    return "%7E" + encoded[1:] if names[:1] == ["~"] and not path.startswith("~") else encoded
