"""Writes `execbay.sync` from `execbay.aio`, so that the two clients can't differ."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import unasync

from devenv.paths import ROOT

SOURCE, TARGET = (ROOT / "client" / "execbay" / name for name in ("aio", "sync"))

_HEAD = "# Written by hack/generate from execbay/aio. Do not edit.\n"
_NAMES = {
    "aio": "sync",
    "aclose": "close",
    "aread": "read",
    "aiter_bytes": "iter_bytes",
    "async_pause": "pause",
    "async_finish": "finish",
    "async_forwarding": "forwarding",
    "async_shield": "shield",
    "asynccontextmanager": "contextmanager",
}


def render() -> dict[str, str]:
    sources = [path for path in SOURCE.glob("*.py") if path.name != "__init__.py"]
    classes = {
        name: name[5:] for path in sources for name in re.findall(r"\bAsync[A-Z]\w*", path.read_text())
    }
    with tempfile.TemporaryDirectory() as folder:
        unasync.unasync_files(list(map(str, sources)), [unasync.Rule(str(SOURCE), folder, _NAMES | classes)])
        texts = {path.name: _tidy(path.name, path.read_text()) for path in Path(folder).glob("*.py")}
    return {name: _HEAD + text for name, text in (texts | {"__init__.py": ""}).items()}


def _tidy(name: str, text: str) -> str:
    ruff = [sys.executable, "-m", "ruff"]
    for command in (["check", "--select=I", "--fix", "--quiet"], ["format"]):
        text = subprocess.check_output(
            [*ruff, *command, f"--stdin-filename={TARGET / name}"], input=text, text=True
        )
    return text


if __name__ == "__main__":
    TARGET.mkdir(exist_ok=True)
    for name, text in render().items():
        (TARGET / name).write_text(text)
