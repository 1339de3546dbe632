"""`execbay password`. The password is hashed here, and never leaves this machine."""

import argparse
import getpass
import sys

import yaml

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import DEFAULT_NAMESPACE, connected
from execbay.errors import ExecbayError
from execbay_crds import passwords
from execbay_crds.passwords import PASSWORDS_LABEL, Hash, Role
from execbay_crds.workspace import Workspace
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.credentials import Stored


def add_parsers(commands: options.Commands) -> None:
    parser = commands.add_parser(
        "password",
        help="set a workspace's password",
        description="Sets a password, from a prompt or from the first line of stdin. Setting it again ends "
        "the old one's browser sessions, links and hold on commands.",
    )
    parser.add_argument("workspace", type=options.label)
    options.add_common(parser)
    parser.add_argument("--owner", action="store_true", help="set the owner's password, not the agents'")
    parser.add_argument("--manifest", action="store_true", help="print a Secret for Git, and change nothing")
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> None:
    role: Role = "owner" if arguments.owner else "agent"
    if arguments.manifest:
        _print_manifest(arguments, role, _read_password())
        return
    async with connected() as cluster:
        workspace = await workspaces.find(cluster, arguments)
        await _store(cluster, workspace, role, _read_password())
    place = f"{workspace.metadata.namespace}/{workspace.metadata.name}"
    report(arguments, f"Set the password of the user {role} in {place}.", name=arguments.workspace, user=role)
    if name := workspace.spec.passwords_secret:
        print(f"If the Secret {name} comes from Git, change it there too: see --manifest.", file=sys.stderr)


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


async def _store(cluster: kube.Cluster, workspace: Workspace, role: Role, password: str) -> None:
    namespace, name = workspace.metadata.namespace, passwords.secret_name(workspace)
    labels = {PASSWORDS_LABEL: "true"}
    # A Secret that the spec names is the user's, and outlives the Workspace.
    metadata = (
        {"labels": labels} if workspace.spec.passwords_secret else workspace.child_metadata(name, **labels)
    )
    entries = {role: str(Hash.of(password))}
    if (found := await cluster.get(kinds.SECRET, namespace, name)) is None:
        secret = {"metadata": {**metadata, "namespace": namespace, "name": name}, "stringData": entries}
        await cluster.create(kinds.SECRET, secret)
        return
    stored = Stored.read(found)
    other = Hash.parse(stored.hashes.get("agent" if role == "owner" else "owner", ""))
    if other and other.matches(password):
        raise ExecbayError("Agents know the workspace password, so the owner's must be a different one.")
    await cluster.patch(kinds.SECRET, stored.metadata, {"metadata": metadata, "stringData": entries})


def _print_manifest(arguments: argparse.Namespace, role: Role, password: str) -> None:
    name = f"{arguments.workspace}-passwords"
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
        f"# In the Workspace's spec, set passwordsSecret: {name}\n"
        + yaml.safe_dump(secret, sort_keys=False).strip(),
        **secret,
    )
