"""Other people's clients that tests drive, each in an environment of its own, named after its lock file."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devenv import applications, virtualenv
from devenv.paths import CACHE, ROOT
from devenv.steps import exclusively, run, step


class Client(NamedTuple):
    name: str
    lock: Path
    install: Callable[[Path, Path], None]

    @property
    def folder(self) -> Path:
        digest = hashlib.sha256(self.lock.read_bytes()).hexdigest()[:12]
        return CACHE / "clients" / f"{self.name}-{digest}"

    @property
    def is_installed(self) -> bool:
        return (self.folder / "complete").exists()


def _as_venv(lock: Path, folder: Path) -> None:
    run(virtualenv.UV, "venv", "--python", virtualenv.PYTHON.resolve(), folder)
    options = ["--require-hashes", "--only-binary=:all:", f"--python={folder / 'bin' / 'python'}"]
    run(virtualenv.UV, "pip", "sync", *options, lock)


OLDER_E2B = Client("e2b-2.20", ROOT / "requirements" / "e2b-2.20.txt", _as_venv)
OPENAI_AGENTS = Client("openai-agents", ROOT / "requirements" / "openai-agents.txt", _as_venv)
TYPESCRIPT_E2B = Client(
    "e2b-typescript", ROOT / "tests" / "e2b_typescript" / "package-lock.json", applications.with_npm
)


def install() -> None:
    with exclusively("clients"):
        for each in (OLDER_E2B, OPENAI_AGENTS, TYPESCRIPT_E2B):
            if not each.is_installed:
                with step(f"Download {each.name}"):
                    shutil.rmtree(each.folder, ignore_errors=True)
                    each.folder.mkdir(parents=True)
                    each.install(each.lock, each.folder)
                    (each.folder / "complete").touch()
