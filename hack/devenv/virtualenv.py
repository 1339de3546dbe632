"""The checkout's .venv: locked dependencies, and the project in editable mode."""

import hashlib
import importlib.util
import sys

from devenv.paths import ROOT, VENV
from devenv.steps import StepError, run, step

PYTHON = VENV / "bin" / "python"
UV = VENV / "bin" / "uv"
STAMP = VENV / "installed.sha256"


def check_prerequisites() -> None:
    if not UV.exists() and not importlib.util.find_spec("ensurepip"):
        raise StepError("Python's venv module is incomplete: install python3-venv.")


def sync() -> None:
    inputs = [ROOT / "pyproject.toml", ROOT / "requirements" / "dev.txt"]
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(path.read_bytes() for path in inputs)).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return
    with step("Install Python packages in .venv"):
        if not (PYTHON.exists() and UV.exists()):
            run(sys.executable, "-m", "venv", "--clear", VENV)
            run(PYTHON, "-m", "pip", "install", "--require-hashes", "-r", "requirements/installer.txt")
        _uv_pip("sync", "--require-hashes", "requirements/dev.txt")
        _install_project()
        STAMP.write_text(wanted)


def _install_project() -> None:
    # With no index to turn to, this fails when the locks don't satisfy pyproject.toml.
    project = ["--editable", ".[api,deepagents,gateway,inspect,operator,snapshots]", "--group", "dev"]
    try:
        _uv_pip("install", "--no-index", "--no-build-isolation", *project)
    except StepError as error:
        raise StepError(f"{error}\nIf the dependencies in pyproject.toml changed, run hack/lock.") from None


def _uv_pip(*arguments: str) -> None:
    run(UV, "pip", *arguments, env={"UV_PYTHON": str(PYTHON)})
