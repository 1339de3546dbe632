"""What a jail sees, as bubblewrap's options.

They reach bubblewrap through a descriptor, so no value shows among a process's arguments, and no variable of
the caller's, such as LD_PRELOAD, acts on bubblewrap itself.
"""

import contextlib
import functools
import os
from dataclasses import dataclass
from pathlib import Path

from execbay_executor.jail import seccomp
from execbay_executor.network import clients, trust
from execbay_executor.protocol.calls.sandbox import Layout
from execbay_executor.protocol.jail import AGENT_SOCKET, SECRETS_FOLDER, WORK
from execbay_executor.system import processors

BUBBLEWRAP = "/usr/bin/bwrap"
SHARED = "/workspace"

_SYSTEM = ("/usr", "/etc", "/opt", "/execbay", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_BUNDLE = trust.SYSTEM_BUNDLES[0]
_USER = "nobody"
_ENV = {
    "PATH": f"{WORK}/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": WORK,
    "USER": _USER,
    "LOGNAME": _USER,
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
}


@dataclass
class Surroundings:
    """What all jails of the container have in common."""

    tmp_bytes: int
    proxy: str | None = None
    proxy_command: list[str] | None = None
    certificates: tuple[str, ...] = ()


def command_line(
    layout: Layout, around: Surroundings, agent: str | None, tty: bool, cleanup: contextlib.ExitStack
) -> tuple[list[str], list[int]]:
    """The arguments, and the descriptors that they refer to. `agent` is the path of its socket."""
    descriptors: list[int] = []

    def passed(content: bytes) -> str:
        descriptors.append(descriptor := os.memfd_create("jail"))
        cleanup.callback(os.close, descriptor)
        os.pwrite(descriptor, content, 0)
        return str(descriptor)

    def scratch(path: str) -> list[str]:
        return ["--size", str(around.tmp_bytes), "--tmpfs", path]

    proxy = around.proxy if layout.network else None
    options = [
        *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
        *([] if layout.network else ["--unshare-net"]),
        *("--die-with-parent", "--cap-drop", "ALL", "--seccomp", passed(_filter())),
        *_system(),
        # A container's /proc has masked parts, and then Linux allows no fresh one.
        *("--ro-bind", "/proc", "/proc", "--dev", "/dev", *scratch("/tmp"), "--symlink", "/tmp", "/var/tmp"),
        # OpenSSH finds its home here, and not in HOME.
        *("--ro-bind-data", passed(_accounts()), "/etc/passwd"),
        *(["--bind", WORK, WORK] if layout.work else scratch(WORK)),
        *(["--ro-bind", SHARED, SHARED] if layout.work and shares_workspace() else []),
        *(["--bind", agent, AGENT_SOCKET] if agent else []),
    ]
    if proxy and around.proxy_command:
        settings = passed(clients.ssh_settings(around.proxy_command).encode())
        options += ["--tmpfs", str(clients.SSH_SETTINGS.parent)]
        options += ["--perms", "0644", "--file", settings, str(clients.SSH_SETTINGS)]
    own_env = processors.thread_variables() | _ENV
    if around.certificates:
        own_env |= trust.variables(_BUNDLE)
        for path, bundle in _bundles(around.certificates).items():
            options += ["--perms", "0644", "--ro-bind-data", passed(bundle), path]
    for name, content in layout.files.items():
        options += ["--perms", "0600", "--file", passed(bytes.fromhex(content)), f"{SECRETS_FOLDER}/{name}"]
    options += ["--remount-ro", "/", "--chdir", WORK, "--clearenv"]
    given = {name: os.fsdecode(bytes.fromhex(value)) for name, value in layout.env.items()}
    for name, value in clients.environment(proxy, own_env | given).items():
        options += ["--setenv", name, value]
    listed = passed(b"".join(os.fsencode(option) + b"\0" for option in options))
    # The session is made inside, where a shell can see its leader.
    session = ["/usr/bin/setsid", *(["--ctty"] if tty else []), "--"]
    return [BUBBLEWRAP, "--args", listed, "--", *session, *layout.argv], descriptors


@functools.cache
def shares_workspace() -> bool:
    return os.path.ismount(SHARED)


@functools.cache
def _filter() -> bytes:
    return seccomp.program(os.uname().machine)


@functools.cache
def _system() -> list[str]:
    return [
        word
        for path in filter(os.path.exists, _SYSTEM)
        for word in (
            ("--symlink", os.readlink(path), path) if os.path.islink(path) else ("--ro-bind", path, path)
        )
    ]


@functools.lru_cache(maxsize=1)
def _bundles(certificates: tuple[str, ...]) -> dict[str, bytes]:
    return {
        _BUNDLE: trust.joined(Path(_BUNDLE).read_bytes(), certificates),
        trust.ADDED_BUNDLE: trust.joined(b"", certificates),
    }


def _accounts() -> bytes:
    return f"root:x:0:0::/root:/bin/false\n{_USER}:x:{os.getuid()}:{os.getgid()}::{WORK}:/bin/bash\n".encode()
