"""Real development servers for the tests of previews, and axe. The host gets them: pods have no route out.

Each becomes a tar archive in the cache, named after its lock file, for the Python and Node of a workspace.
"""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devenv import conda, virtualenv
from devenv.paths import CACHE, ROOT
from devenv.steps import exclusively, run, step

NODE = conda.Tools("nodejs=24")
_IS_ARM = platform.machine() in ("arm64", "aarch64")


class Application(NamedTuple):
    name: str
    lock: Path
    install: Callable[[Path, Path], None]

    @property
    def archive(self) -> Path:
        digest = hashlib.sha256(self.lock.read_bytes()).hexdigest()[:12]
        return CACHE / "applications" / f"{self.name}-{digest}.tar"


def with_npm(lock: Path, folder: Path) -> None:
    NODE.install()
    for file in (lock, lock.with_name("package.json")):
        shutil.copy(file, folder)
    target = ["--os=linux", "--libc=glibc", f"--cpu={'arm64' if _IS_ARM else 'x64'}"]
    options = ["--ignore-scripts", "--no-audit", "--no-fund", f"--cache={CACHE / 'npm'}"]
    path = os.pathsep.join([str(NODE.bin), *os.get_exec_path()])
    run(NODE.bin / "npm", "ci", *target, *options, cwd=folder, env={"PATH": path})


def _with_uv(lock: Path, folder: Path) -> None:
    machine = "aarch64" if _IS_ARM else "x86_64"
    target = ["--python-version=3.11", f"--python-platform={machine}-manylinux_2_36", f"--target={folder}"]
    options = ["--require-hashes", "--only-binary=:all:", f"--python={virtualenv.PYTHON}"]
    run(virtualenv.UV, "pip", "install", *target, *options, "--requirement", lock)


VITE = Application("vite", ROOT / "tests" / "vite" / "package-lock.json", with_npm)
AXE = Application("axe", ROOT / "tests" / "axe" / "package-lock.json", with_npm)
OIDC_PROVIDER = Application("oidc-provider", ROOT / "tests" / "oidc" / "package-lock.json", with_npm)
MCP_CLIENT = Application("mcp-client", ROOT / "tests" / "mcp_client" / "package-lock.json", with_npm)
JUPYTER = Application("jupyterlab", ROOT / "requirements" / "jupyter.txt", _with_uv)


def fetch() -> None:
    with exclusively("applications"):
        for each in (VITE, MCP_CLIENT, OIDC_PROVIDER, AXE, JUPYTER):
            if each.archive.exists():
                continue
            each.archive.parent.mkdir(parents=True, exist_ok=True)
            with step(f"Download {each.name}"), tempfile.TemporaryDirectory(dir=each.archive.parent) as name:
                (folder := Path(name, "files")).mkdir()
                each.install(each.lock, folder)
                run("tar", "-cf", whole := Path(name, "whole.tar"), "-C", folder, ".")
                whole.rename(each.archive)
