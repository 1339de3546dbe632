"""`execbay ssh`: OpenSSH into a workspace's jail, with a key that lasts for this one connection."""

import argparse
import contextlib
import signal
import subprocess
import tempfile
from pathlib import Path

from execbay.cli import options
from execbay.errors import ExecbayError


def add_parsers(commands: options.Commands) -> None:
    parser = commands.add_parser(
        "ssh",
        help="log in to a workspace's jail",
        usage="%(prog)s [options] [workspace] [-- COMMAND...]",
        description="Without a workspace it uses EXECBAY_URL and EXECBAY_KEY.",
    )
    parser.add_argument("workspace", nargs="?", type=options.label)
    parser.add_argument("command", nargs="*", help="by default, a shell")
    parser.add_argument("-t", "--tty", action="store_true", help="give the command a terminal")
    options.add_common(parser, json=False)
    parser.set_defaults(run=_connect, failure_code=255)


def _connect(arguments: argparse.Namespace) -> int:
    client = options.client_for(arguments.workspace, arguments.namespace, "executor.run")
    with client, tempfile.TemporaryDirectory() as name:
        identity, known_hosts = Path(name, "key"), Path(name, "known_hosts")
        _call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(identity))
        access = client.ssh.allow(identity.with_suffix(".pub").read_text())
        try:
            known_hosts.write_text(f"{access.host_key_line}\n")
            settings = {
                "IdentityFile": f'"{identity}"',
                "IdentitiesOnly": "yes",
                "UserKnownHostsFile": f'"{known_hosts}"',
                "StrictHostKeyChecking": "yes",
                "ControlPath": "none",
                "Port": access.port,
                "User": access.user,
                **({"RequestTTY": "force"} if arguments.tty else {}),
            }
            flags = [f"-o{setting}={value}" for setting, value in settings.items()]
            # Ctrl-C is for ssh, and the session must still be revoked after it.
            signal.signal(signal.SIGINT, lambda *_: None)
            code = _call(
                "ssh", *flags, "--", access.host, *arguments.command, *(arguments.after_dashes or [])
            )
        finally:
            with contextlib.suppress(ExecbayError):
                client.ssh.revoke(access.session_id)
    return code if code >= 0 else 128 - code


def _call(*argv: str) -> int:
    try:
        return subprocess.call(argv)
    except FileNotFoundError:
        raise ExecbayError(f"{argv[0]} is missing. Install OpenSSH's client.") from None
