"""API keys: `xb_<namespace>_<workspace>_<random>`.

A key names its workspace and is checked against that one alone, so copying a hash captures nothing.
"""

import hashlib
import re
import secrets
from typing import Annotated

from pydantic import Field

from execbay_crds.meta import GROUP, Model

# On a minted key's Secret; its value is the key's name.
KEY_LABEL = f"{GROUP}/key"
KEY_ENTRY = "EXECBAY_KEY"
URL_ENTRY = "EXECBAY_URL"

_KEY = re.compile(r"xb_([a-z0-9][-a-z0-9]{0,62})_([a-z0-9][-a-z0-9]{0,62})_[!-~]{1,256}")


class Issuer(Model):
    name: Annotated[str, Field(max_length=80)]
    """The credential, such as `key:agent` or `password`."""
    identity: Annotated[str, Field(max_length=64)]
    """Changes when the credential does, which ends what the old one made."""


def mint(namespace: str, workspace: str) -> str:
    return f"xb_{namespace}_{workspace}_{secrets.token_hex(24)}"


def workspace_of(key: str) -> tuple[str, str] | None:
    """The namespace and the name, if this has a key's form."""
    match = _KEY.fullmatch(key)
    return (match[1], match[2]) if match else None


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def secret_name(workspace: str, key_name: str) -> str:
    # Neither name can hold a dot, so no two keys share a Secret.
    return f"{workspace}.key.{key_name}"
