"""The variables that a command starts with, before the workspace's and the caller's own."""

import functools
import json
import os

from execbay_executor.commands.accounts import ROOT, Account
from execbay_executor.protocol.image import VARIABLES_FILE
from execbay_executor.protocol.limits import CORES_VARIABLE, MEMORY_VARIABLE
from execbay_executor.system import processors

# Programs that look no further than their own variable, or at their configuration first, need one each.
_NO_PAGER = {
    **dict.fromkeys(("PAGER", "GH_PAGER", "GIT_PAGER", "MANPAGER", "PSQL_PAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("AWS_PAGER", "BAT_PAGER"), ""),
}
# Readline's usual settings, but that a tab is a tab.
_NO_COMPLETION = {"INPUTRC": "/execbay/inputrc"}
_NOT_FOR_COMMANDS = ("KUBERNETES_", CORES_VARIABLE, MEMORY_VARIABLE)


def for_account(account: Account) -> dict[str, str]:
    """Shared between commands, so it must not be changed."""
    return _for_user(account.name, account.home, account.uid == ROOT.uid)


@functools.lru_cache(maxsize=16)
def _for_user(name: str, home: str, is_root: bool) -> dict[str, str]:
    env = {
        "LANG": "C.UTF-8",
        **processors.thread_variables(),
        **_from_image(is_root),
        "HOME": home,
        "USER": name,
        "LOGNAME": name,
    }
    # Where pip, pipx and uv install programs for one user.
    own_programs = f"{home}/.local/bin"
    if home != "/" and "PATH" in env and own_programs not in env["PATH"].split(":"):
        env["PATH"] = f"{own_programs}:{env['PATH']}"
    return env


def for_unattended_terminal(chosen: dict[str, str]) -> dict[str, str]:
    """A program that writes to a terminal expects a person, who would leave a pager and want completion."""
    return {"TERM": "xterm-256color", **({} if "PAGER" in chosen else _NO_PAGER), **_NO_COMPLETION}


def parse(environ: bytes) -> dict[str, str]:
    entries = [os.fsdecode(entry).partition("=") for entry in environ.split(b"\0")]
    return {name: value for name, _, value in entries if name and not name.startswith(_NOT_FOR_COMMANDS)}


def of_container() -> dict[str, str]:
    # Python edits its own copy of the environment as it starts.
    with open("/proc/self/environ", "rb") as file:
        return parse(file.read())


@functools.cache
def _from_image(is_root: bool) -> dict[str, str]:
    try:
        with open(VARIABLES_FILE, "rb") as file:
            profile: dict[str, str] = json.load(file)
    except (OSError, ValueError):
        profile = {}
    return of_container() | (profile if is_root else _without_roots_home(profile))


def _without_roots_home(profile: dict[str, str]) -> dict[str, str]:
    """The profile was read as root, and no other user may look into that home."""
    kept = {
        name: [part for part in value.split(":") if not f"{part}/".startswith(f"{ROOT.home}/")]
        for name, value in profile.items()
    }
    return {name: ":".join(parts) for name, parts in kept.items() if parts}
