"""Arguments that several commands have, and the client that they name."""

import argparse
import asyncio
import getpass
import os
import re
from collections.abc import Callable
from typing import TypeAlias

from execbay import Client, ExecbayError
from execbay_crds import keys
from execbay_crds.meta import is_label, is_object_name

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

# `WORKSPACE:PATH` or `:PATH`. One letter would be a Windows drive.
REMOTE_PATH = re.compile(r"([a-z0-9][-a-z0-9]+|):(.*)", re.DOTALL)
_RETRY_SECONDS = 20
_PASSWORD, _OWNER_PASSWORD = "EXECBAY_PASSWORD", "EXECBAY_OWNER_PASSWORD"


def label(text: str) -> str:
    return _name(text, is_label)


def object_name(text: str) -> str:
    return _name(text, is_object_name)


def variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (has_value or name in os.environ):
        raise argparse.ArgumentTypeError(f"{name!r} is neither NAME=VALUE nor a variable that is set here")
    return name, value if has_value else os.environ[name]


def place(text: str) -> tuple[str | None, str]:
    """The workspace, if one is named, and the path."""
    named = REMOTE_PATH.fullmatch(text)
    return (named[1] or None, named[2]) if named else (None, text)


def add_common(parser: argparse.ArgumentParser, json: bool = True) -> None:
    parser.add_argument(
        "-n", "--namespace", type=label, help="by default the kubeconfig's or this pod's, or else workspaces"
    )
    if json:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")


def client_for(workspace: str | None, namespace: str | None, permission: str | None) -> Client:
    """The environment's, unless another workspace is named: then a minted key is read from the cluster."""
    url, key = (os.environ.get(name, "").strip() for name in (keys.URL_ENTRY, keys.KEY_ENTRY))
    if not (workspace or namespace or key) and (password := os.environ.get(_PASSWORD)):
        return Client(url, password=password, retry_seconds=_RETRY_SECONDS)
    named = keys.workspace_of(key)
    if not workspace and named and namespace not in (None, named[0]):
        raise ExecbayError(f"{keys.KEY_ENTRY} is for {'/'.join(named)}. Name a workspace of {namespace}.")
    if workspace and not (url and named and named[1] == workspace and namespace in (None, named[0])):
        from execbay.cli import workspaces

        minted_url, key = asyncio.run(workspaces.credentials(workspace, namespace, permission))
        # A URL that names no workspace, such as that of a port-forward, serves them all.
        url = url if url and "/w/" not in url else minted_url
    return Client(url, key, retry_seconds=_RETRY_SECONDS)


def owner_client(workspace: str | None, namespace: str | None) -> Client:
    """For the routes that take the owner password, which comes from the environment or a prompt."""
    url = os.environ.get(keys.URL_ENTRY, "").strip()
    if workspace:
        from execbay.cli import workspaces

        own = asyncio.run(workspaces.url(workspace, namespace))
        url = url.rstrip("/") + own[own.rindex("/w/") :] if url and "/w/" not in url else own
    elif namespace:
        raise ExecbayError(f"Name a workspace of {namespace}.")
    if not (password := os.environ.get(_OWNER_PASSWORD)) and not os.isatty(0):
        raise ExecbayError(f"Set {_OWNER_PASSWORD} to the owner password, or run this on a terminal.")
    password = password or getpass.getpass("Owner password: ")
    return Client(url, password=password, user="owner", retry_seconds=_RETRY_SECONDS)


def _name(text: str, is_valid: Callable[[str], bool]) -> str:
    if not is_valid(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no name: use lower-case letters, digits and dashes")
    return text
