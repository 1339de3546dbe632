"""The variables that the image's profile sets, as conda's, nvm's and SDKMAN's images need."""

import contextlib
import os
import signal
import subprocess
from itertools import takewhile
from pathlib import Path

from execbay_executor.commands import environment
from execbay_executor.commands.launch import find_shell
from execbay_executor.protocol.limits import KIB

_SECONDS = 15
_MOST_BYTES = 100 * KIB
_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")
_SYSTEM_FOLDERS = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
# These describe one shell, or a process that ends with this container.
_OF_ONE_SHELL = {
    *("_", "HOME", "LOGNAME", "OLDPWD", "PWD", "SHLVL", "USER"),
    *("GPG_TTY", "PROMPT_COMMAND", "PS1", "PS2", "SSH_AGENT_PID", "SSH_AUTH_SOCK", "TERM"),
}


class ProfileError(Exception):
    pass


def variables(env: dict[str, str], seconds: float = _SECONDS) -> dict[str, str]:
    """What an interactive login shell adds to `env`, or changes in it."""
    if (shell := find_shell()) is None:
        return {}
    found = environment.parse(_environ_after_login(shell, env, seconds))
    if "PATH" in found and "PATH" in env:
        found["PATH"] = merge_paths(env["PATH"], found["PATH"])
    return {
        name: value for name, value in found.items() if name not in _OF_ONE_SHELL and value != env.get(name)
    }


def merge_paths(of_image: str, of_profile: str) -> str:
    """Debian's and Alpine's /etc/profile start PATH afresh, which must not lose or demote the image's ENV."""
    folders = of_profile.split(":")
    first = takewhile(lambda folder: folder not in _SYSTEM_FOLDERS, folders)
    return ":".join(dict.fromkeys(filter(None, [*first, *of_image.split(":"), *folders])))


def _environ_after_login(shell: str, env: dict[str, str], seconds: float) -> bytes:
    with open(os.memfd_create("environ"), "rb") as result:
        script = f"command cat /proc/self/environ >/proc/{os.getpid()}/fd/{result.fileno()}"
        if shell.endswith("bash") and _login_skips_bashrc(Path(env["HOME"])):
            script = f". ~/.bashrc; {script}"
        # Most ~/.bashrc files return at once unless the shell is interactive. What they print may be secret.
        process = subprocess.Popen(
            [shell, "-l", "-i", "-c", script],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise ProfileError(f"It did not finish within {seconds} seconds.") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        environ = result.read(_MOST_BYTES + 1)
    if not environ:
        raise ProfileError("It ends or replaces the shell, or the image has no cat.")
    if len(environ) > _MOST_BYTES:
        raise ProfileError(f"They are over {_MOST_BYTES // KIB} KiB.")
    return environ


def _login_skips_bashrc(home: Path) -> bool:
    login = next((home / name for name in _LOGIN_FILES if (home / name).is_file()), None)
    return (home / ".bashrc").is_file() and not (login and b".bashrc" in login.read_bytes())
