"""`execbay ssh`: OpenSSH into a workspace's jail, with a key that lasts for this one connection."""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from execbay.cli import workspaces
from execbay.errors import ExecbayError
from execbay.transport import Transport

_RETRY_SECONDS = 10


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "ssh",
        help="log in to a workspace's jail",
        usage="%(prog)s [-n NAMESPACE] [-t] workspace [-- COMMAND...]",
        description="Uses EXECBAY_URL and EXECBAY_KEY if they are the workspace's, or else the kubeconfig.",
    )
    parser.add_argument("workspace", type=workspaces.label)
    workspaces.add_namespace(parser)
    parser.add_argument("-t", "--tty", action="store_true", help="give the command a terminal")
    parser.add_argument("command", nargs="*", help="by default, a shell")
    parser.set_defaults(run=_run)


async def _run(arguments: argparse.Namespace) -> None:
    url, key = await workspaces.credentials(arguments, "executor.run")
    sys.exit(_connect(arguments, url, key))


def _connect(arguments: argparse.Namespace, url: str, key: str) -> int:
    route = f"api/v1/projects/{arguments.workspace}/executor/ssh-access"
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.closing(Transport(url, key, _RETRY_SECONDS)) as api,
    ):
        identity, known_hosts = Path(name, "key"), Path(name, "known_hosts")
        _call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(identity))
        access = api.call("POST", route, json={"public_key": identity.with_suffix(".pub").read_text()})
        try:
            known_hosts.write_text(access["host_key_line"] + "\n")
            options = {
                "IdentityFile": f'"{identity}"',
                "IdentitiesOnly": "yes",
                "UserKnownHostsFile": f'"{known_hosts}"',
                "StrictHostKeyChecking": "yes",
                "ControlPath": "none",
                "Port": access["port"],
                "User": access["user"],
                **({"RequestTTY": "force"} if arguments.tty else {}),
            }
            flags = [f"-o{option}={value}" for option, value in options.items()]
            # Ctrl-C is for ssh, and the session must still be revoked after it.
            signal.signal(signal.SIGINT, lambda *_: None)
            code = _call("ssh", *flags, "--", access["host"], *arguments.command)
        finally:
            with contextlib.suppress(ExecbayError):
                api.call("DELETE", f"{route}/{access['session_id']}")
    return code if code >= 0 else 128 - code


def _call(*argv: str) -> int:
    try:
        return subprocess.call(argv)
    except FileNotFoundError:
        raise ExecbayError(f"{argv[0]} is missing. Install OpenSSH's client.") from None
