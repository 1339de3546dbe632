"""API keys: `xb_<namespace>_<workspace>_<random>`, and `xa_<namespace>_<account>_<random>`.

A key names its workspace or account and is checked against that one alone: a copied hash captures nothing.
"""

import hashlib
import re
import secrets
from typing import Annotated

from pydantic import Field

from execbay_crds.meta import GROUP, Model

# On a minted key's Secret; its value is the key's name.
KEY_LABEL = f"{GROUP}/key"
# The same, for an account's key.
ACCOUNT_KEY_LABEL = f"{GROUP}/account-key"
KEY_ENTRY = "EXECBAY_KEY"
URL_ENTRY = "EXECBAY_URL"
# Where E2B's SDKs are served, under `publicURL`.
E2B_PATH = "/api/e2b"
E2B_ENTRIES = ("E2B_API_KEY", "E2B_API_URL", "E2B_SANDBOX_URL")

_REST = r"_([a-z0-9][-a-z0-9]{0,62})_([a-z0-9][-a-z0-9]{0,62})_[!-~]{1,256}"
_KEY, _ACCOUNT_KEY = re.compile(f"xb{_REST}"), re.compile(f"xa{_REST}")


class Issuer(Model):
    name: Annotated[str, Field(max_length=160)]
    """The credential, such as `key:agent`, `account:acme/app` or `password`."""
    identity: Annotated[str, Field(max_length=64)]
    """Changes when the credential does, which ends what the old one made."""


def mint(namespace: str, workspace: str) -> str:
    return f"xb_{namespace}_{workspace}_{secrets.token_hex(24)}"


def workspace_of(key: str) -> tuple[str, str] | None:
    """The namespace and the name, if this has a key's form."""
    match = _KEY.fullmatch(key)
    return (match[1], match[2]) if match else None


def mint_for_account(namespace: str, account: str) -> str:
    return f"xa_{namespace}_{account}_{secrets.token_hex(24)}"


def account_of(key: str) -> tuple[str, str] | None:
    """The namespace and the name, if this has the form of an account's key."""
    match = _ACCOUNT_KEY.fullmatch(key)
    return (match[1], match[2]) if match else None


def for_e2b(key: str) -> str:
    """The same key, in the only form that some of E2B's SDKs accept."""
    return f"e2b_{key.encode().hex()}"


def from_e2b(key: str) -> str:
    """Any other text comes back as it is."""
    match = re.fullmatch("e2b_((?:[0-9a-f]{2})+)", key)
    return bytes.fromhex(match[1]).decode("latin-1") if match else key


def e2b_variables(public_url: str, key: str) -> dict[str, str]:
    """Never the key alone: an SDK would send it to E2B."""
    url = public_url.rstrip("/") + E2B_PATH
    return dict(zip(E2B_ENTRIES, (for_e2b(key), url, url), strict=True))


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def secret_name(workspace: str, key_name: str) -> str:
    # Neither name can hold a dot, so no two keys share a Secret.
    return f"{workspace}.key.{key_name}"


def account_secret_name(account: str, key_name: str) -> str:
    return f"{account}.account.key.{key_name}"
