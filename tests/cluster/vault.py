"""Secrets, and the servers of the test network that they open."""

import base64
import contextlib
import json
import os
import secrets
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.cluster import kubectl as cluster

BASTION = {"host": "203.0.113.80", "user": "visitor"}
INNER = {"host": "192.168.77.2", "user": "visitor"}


@contextlib.contextmanager
def secret(entries, labelled=True, namespace=cluster.NAMESPACE):
    name = f"vault-{secrets.token_hex(4)}"
    exact = {key: value if isinstance(value, bytes) else value.encode() for key, value in entries.items()}
    manifest = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {"execbay.dev/vault": "true"} if labelled else {}},
        "data": {key: base64.b64encode(value).decode() for key, value in exact.items()},
    }
    cluster.kubectl("create", "--filename=-", stdin=json.dumps(manifest), namespace=namespace)
    try:
        yield SimpleNamespace(**{key: f"vault://{name}/{key}" for key in entries})
    finally:
        cluster.kubectl("delete", "secret", name, namespace=namespace)


def granted(values=(), files=(), keys=(), agent_keys=()):
    """The part of a spec that binds these references, and grants them all to the key `agent`."""
    bindings = [
        *({"ref": ref, "kind": "Value"} for ref in values),
        *({"ref": ref, "kind": "File"} for ref in files),
        *({"ref": ref, "kind": "SSHKey"} for ref in keys),
        *({"ref": ref, "kind": "SSHKey", "allowAgent": True} for ref in agent_keys),
    ]
    return {
        "secrets": bindings,
        "keys": [{"name": "agent", "secrets": [{"ref": each["ref"]} for each in bindings]}],
    }


def outside_key():
    return Path(os.environ["OUTSIDE_SSH_KEY"]).read_text()


def new_key(folder, kind="ed25519", passphrase="", *options):
    path = Path(folder, secrets.token_hex(4))
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path, *options], check=True)
    return path


def on_the_bastion(command, stdin=""):
    options = [
        "-F/dev/null",
        "-oUserKnownHostsFile=/dev/null",
        "-oStrictHostKeyChecking=no",
        "-oLogLevel=ERROR",
    ]
    login = ["ssh", *options, "-i", os.environ["OUTSIDE_SSH_KEY"], os.environ["OUTSIDE_SSH"], command]
    return subprocess.check_output(login, input=stdin, text=True).strip()


def host_key_file(host):
    return Path(os.environ["OUTSIDE_SSH_KEY"]).with_name(f"{host}-host-key")


@contextlib.contextmanager
def another_host_key(host, folder, kind="ed25519"):
    """sshd reads its key anew for each connection."""
    new, files = new_key(folder, kind), [host_key_file(host), host_key_file(host).with_suffix(".pub")]
    before = [file.read_bytes() for file in files]
    for file, source in zip(files, (new, new.with_suffix(".pub")), strict=True):
        file.write_bytes(source.read_bytes())
    try:
        yield
    finally:
        for file, content in zip(files, before, strict=True):
            file.write_bytes(content)
