"""Points the programs in the container at the gateway."""

import contextlib
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from execbay_executor.network.dial import basic_credentials

_SSH_CONFIG = Path("/etc/ssh/ssh_config")
SSH_SETTINGS = Path("/etc/ssh/ssh_config.d/execbay.conf")
_LOCAL = ("localhost", "127.0.0.1", "::1")


def environment(proxy: str | None, workspace_env: dict[str, str]) -> dict[str, str]:
    """The Workspace may change what bypasses the proxy. It can't name another: no other can be reached."""
    if proxy is None:
        return workspace_env
    bypass = unproxied(workspace_env)
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy)
    return {"no_proxy": bypass, "NO_PROXY": bypass, "NODE_USE_ENV_PROXY": "1", **workspace_env, **proxies}


def unproxied(workspace_env: dict[str, str]) -> str:
    return workspace_env.get("no_proxy") or workspace_env.get("NO_PROXY") or ",".join(_LOCAL)


def secrets(proxy: str | None) -> list[str]:
    """The forms in which a program may print the password."""
    return [urlsplit(proxy).password or "", basic_credentials(proxy)] if proxy else []


def ssh_settings(tunnel: list[str]) -> str:
    return (
        f"Host * {' '.join(f'!{each}' for each in _LOCAL)}\n"
        f"  ProxyCommand {shlex.join(tunnel)} '%h' %p\n"
        # The gateway closes a tunnel that has been silent for 15 minutes.
        "  ServerAliveInterval 60\n"
    )


def configure_ssh(tunnel: list[str] | None) -> None:
    """Only a convenience, so an image whose /etc can't be written still starts."""
    with contextlib.suppress(OSError):
        if tunnel is None:
            SSH_SETTINGS.unlink(missing_ok=True)
            return
        SSH_SETTINGS.parent.mkdir(parents=True, exist_ok=True)
        SSH_SETTINGS.write_text(ssh_settings(tunnel))
        # Where there is none, OpenSSH is not installed, and its package will bring one with such a line.
        if b"ssh_config.d" not in (settings := _SSH_CONFIG.read_bytes()):
            _SSH_CONFIG.write_bytes(f"Include {SSH_SETTINGS.parent}/*.conf\n".encode() + settings)
