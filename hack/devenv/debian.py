"""Programs from Debian's packages."""

import functools
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from devenv.steps import StepError, exclusively, run, scratch_folder, step, succeeds

SYSTEM_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])


def can_install() -> bool:
    return os.geteuid() == 0 and shutil.which("apt-get") is not None


def missing(packages: Mapping[str, str]) -> list[str]:
    """Takes a mapping from each package to a program in it."""
    return [name for name, program in packages.items() if not shutil.which(program, path=SYSTEM_PATH)]


def install(packages: Mapping[str, str]) -> None:
    if not missing(packages):
        return
    with exclusively("apt"):
        if names := missing(packages):
            if not can_install():
                raise StepError(f"Missing, and only root on Debian can install them: {', '.join(names)}.")
            with step(f"Install {', '.join(names)}"):
                _apt_get("install", "--yes", "--no-install-recommends", *names)


def unpack(names: Sequence[str], target: Path, suite: str | None = None) -> None:
    """Unlike installing, this starts no daemon, enables no service and displaces none of the host's.

    `suite` names a release of Debian, where the host's own won't do."""
    if target.exists():
        return
    with exclusively("apt"), scratch_folder() as downloads:
        if target.exists():
            return
        with step(f"Download {', '.join(names)}"):
            options = _lists_of(suite, downloads / "apt") if suite else []
            _apt_get(*options, "download", *names, cwd=downloads)
            partial = target.with_suffix(".partial")
            for package in downloads.glob("*.deb"):
                run("dpkg-deb", "--extract", package, partial)
            partial.rename(target)


def _lists_of(suite: str, folder: Path) -> list[str]:
    """Fetches its package lists into the folder, and returns the options with which apt sees only those."""
    (folder / "lists" / "partial").mkdir(parents=True)
    _update_lists()
    targets = run(
        "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages"
    )
    if not (mirrors := targets.split()):
        raise StepError(f"apt knows no mirror of Debian to get {suite} from.")
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(f"deb [signed-by={keyring}] {mirrors[0]} {suite} main\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder,
    }
    options = [f"--option={name}={value}" for name, value in settings.items()]
    _apt_get(*options, "update")
    return options


def _apt_get(*arguments: str, cwd: Path = Path("/")) -> None:
    _update_lists()
    environment = {"DEBIAN_FRONTEND": "noninteractive", "PATH": SYSTEM_PATH}
    run("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300", *arguments, env=environment, cwd=cwd)


@functools.cache
def _update_lists() -> None:
    # An unrelated source may be broken. If it matters, the next call to apt says so.
    succeeds("apt-get", "-qq", "update")
