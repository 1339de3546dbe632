"""Arguments that several commands have, and the client that they name."""

import argparse
import asyncio
import getpass
import os
import re
from collections.abc import Callable
from typing import TypeAlias

from execbay import Account, Client, ExecbayError, UsageError, credentials, specs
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


def seconds(text: str) -> int:
    try:
        return specs.seconds(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def selector(text: str) -> tuple[str, str | None]:
    """A label's key, and its value if one is given."""
    name, has_value, value = text.partition("=")
    return name.strip(), value.strip() if has_value else None


def pair(text: str) -> tuple[str, str]:
    name, value = selector(text)
    if value is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return name, value


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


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


def account_for(namespace: str | None) -> Account:
    access = credentials.AccountAccess.find().in_namespace(namespace)
    return Account(access.url, access.key, retry_seconds=_RETRY_SECONDS)


def client_for(workspace: str | None, namespace: str | None, permission: str | None) -> Client:
    """The environment's. Another is reached with an account's key, or else a minted one from the cluster."""
    url, key = (os.environ.get(name, "").strip() for name in (keys.URL_ENTRY, keys.KEY_ENTRY))
    if credentials.is_account_key(key):
        return Client(_url_in_account(workspace, namespace), key, retry_seconds=_RETRY_SECONDS)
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
    if credentials.has_account_key():
        url = _url_in_account(workspace, namespace)
    elif workspace:
        from execbay.cli import workspaces

        own = asyncio.run(workspaces.url(workspace, namespace))
        url = url.rstrip("/") + own[own.rindex("/w/") :] if url and "/w/" not in url else own
    elif namespace:
        raise ExecbayError(f"Name a workspace of {namespace}.")
    if not (password := os.environ.get(_OWNER_PASSWORD)) and not os.isatty(0):
        raise ExecbayError(f"Set {_OWNER_PASSWORD} to the owner password, or run this on a terminal.")
    password = password or getpass.getpass("Owner password: ")
    return Client(url, password=password, user="owner", retry_seconds=_RETRY_SECONDS)


def _url_in_account(workspace: str | None, namespace: str | None) -> str:
    access = credentials.AccountAccess.find().in_namespace(namespace)
    if not (name := workspace or credentials.workspace_in(credentials.variable(keys.URL_ENTRY))):
        raise ExecbayError(
            f"{keys.KEY_ENTRY} is an account's key, so name a workspace, as in `execbay exec NAME -- ls` or "
            "`execbay cp FILE NAME:`. `execbay list` shows them, and `execbay create` makes one."
        )
    return access.url_of(name)


def _name(text: str, is_valid: Callable[[str], bool]) -> str:
    if not is_valid(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no name: use lower-case letters, digits and dashes")
    return text
