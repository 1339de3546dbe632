"""`vault://service/key` is the entry `key` of the Secret `service` in the workspace's namespace."""

import re
from typing import Annotated, Literal

from pydantic import Field

from execbay_crds.meta import GROUP, Model

# A Secret opts in with this label, set to "true".
VAULT_LABEL = f"{GROUP}/vault"
SCHEME = "vault://"
PATTERN = r"^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$"

_LONGEST = 515

VaultRef = Annotated[str, Field(max_length=_LONGEST, pattern=PATTERN)]
SecretKind = Literal["Value", "File", "SSHKey", "Header"]


class Binding(Model):
    ref: VaultRef
    """`vault://<Secret>/<entry>`. The Secret needs the label execbay.dev/vault: "true"."""
    kind: SecretKind
    """A jail gets a Value as a variable and a File as a private file. No pod gets an SSHKey or a Header."""
    allow_agent: bool = False
    """Lets a command over direct SSH sign with this SSHKey, for any host that it can reach."""


class SecretGrant(Model):
    ref: VaultRef
    """One of the Workspace's `secrets`."""
    max_uses: Annotated[int, Field(ge=0, le=2**31 - 1)] | None = None
    """How many jobs, commands or requests with a credential may use it; by default, any number."""


def is_reference(text: str) -> bool:
    return len(text) <= _LONGEST and re.fullmatch(PATTERN, text) is not None


def parts(ref: str) -> tuple[str, str]:
    """The Secret's name, and the entry's."""
    secret, _, entry = ref.removeprefix(SCHEME).partition("/")
    return secret, entry
