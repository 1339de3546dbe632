"""`execbay password`. The password is hashed here, and never leaves this machine."""

import argparse
import getpass
import sys

import yaml

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import DEFAULT_NAMESPACE, connected, namespace_in
from execbay.errors import ExecbayError
from execbay_crds import passwords
from execbay_crds.account import Account
from execbay_crds.passwords import PASSWORDS_LABEL, Hash, Role
from execbay_crds.workspace import Workspace
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.credentials import Stored


def add_parsers(commands: options.Commands) -> None:
    parser = commands.add_parser(
        "password",
        help="set a workspace's or an account's password",
        description="Sets a password, from a prompt or from the first line of stdin. Setting it again ends "
        "the old one's browser sessions, links and hold on commands.",
    )
    parser.add_argument("workspace", type=options.label, nargs="?")
    parser.add_argument(
        "--account", type=options.label, metavar="NAME", help="set this account's password for the console"
    )
    options.add_common(parser)
    parser.add_argument("--owner", action="store_true", help="set the owner's password, not the agents'")
    parser.add_argument("--manifest", action="store_true", help="print a Secret for Git, and change nothing")
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.workspace) == bool(arguments.account):
        raise ExecbayError("Name either a workspace, or an account with --account.")
    role: Role = "owner" if arguments.owner or arguments.account else "agent"
    if arguments.manifest:
        _print_manifest(arguments, role, _read_password())
        return
    async with connected() as cluster:
        opened = await (_find_account if arguments.account else workspaces.find)(cluster, arguments)
        await _store(cluster, opened, role, _read_password())
    name, place = opened.metadata.name, f"{opened.metadata.namespace}/{opened.metadata.name}"
    whose = f"account {place}" if arguments.account else f"user {role} in {place}"
    report(arguments, f"Set the password of the {whose}.", name=name, user=role)
    if secret := opened.spec.passwords_secret:
        print(f"If the Secret {secret} comes from Git, change it there too: see --manifest.", file=sys.stderr)


async def _find_account(cluster: kube.Cluster, arguments: argparse.Namespace) -> Account:
    namespace = namespace_in(cluster, arguments.namespace)
    if (found := await cluster.get(kinds.ACCOUNT, namespace, arguments.account)) is None:
        raise ExecbayError(f"There is no Account {arguments.account} in {namespace}. Name another with -n.")
    return Account.model_validate(found)


def _read_password() -> str:
    if sys.stdin.isatty():
        password = getpass.getpass("New password: ")
        if getpass.getpass("Again: ") != password:
            raise ExecbayError("The two differ. Nothing was changed.")
    else:
        try:
            password = sys.stdin.buffer.readline(8 * passwords.LONGEST).decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise ExecbayError("The password on stdin is not UTF-8.") from None
    if objection := passwords.objection(password):
        raise ExecbayError(objection)
    return password


async def _store(cluster: kube.Cluster, opened: Workspace | Account, role: Role, password: str) -> None:
    metadata = passwords.secret_metadata(opened)
    entries = {role: str(Hash.of(password))}
    if (found := await cluster.get(kinds.SECRET, metadata["namespace"], metadata["name"])) is None:
        await cluster.create(kinds.SECRET, {"metadata": metadata, "stringData": entries})
        return
    stored = Stored.read(found)
    other = Hash.parse(stored.hashes.get("agent" if role == "owner" else "owner", ""))
    if other and other.matches(password):
        raise ExecbayError(passwords.SHARED_WITH_AGENTS)
    await cluster.patch(kinds.SECRET, stored.metadata, {"metadata": metadata, "stringData": entries})


def _print_manifest(arguments: argparse.Namespace, role: Role, password: str) -> None:
    name = (
        f"{arguments.account}-account-password" if arguments.account else f"{arguments.workspace}-passwords"
    )
    kind = "Account" if arguments.account else "Workspace"
    metadata = {
        "name": name,
        "namespace": arguments.namespace or DEFAULT_NAMESPACE,
        "labels": {PASSWORDS_LABEL: "true"},
    }
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "stringData": {role: str(Hash.of(password))},
    }
    report(
        arguments,
        f"# In the {kind}'s spec, set passwordsSecret: {name}\n"
        + yaml.safe_dump(secret, sort_keys=False).strip(),
        **secret,
    )
