"""Passwords, stored only as salted scrypt hashes: `$scrypt$ln=15,r=8,p=1$<salt>$<hash>`."""

import base64
import hashlib
import hmac
import re
import secrets
import unicodedata
from typing import Literal, NamedTuple, Self

from execbay_crds import keys
from execbay_crds.account import Account, kept_for
from execbay_crds.meta import GROUP, Manifest
from execbay_crds.workspace import Workspace

# The Basic user, and the Secret's entry.
Role = Literal["agent", "owner"]

# A Secret opts in with this label, set to "true".
PASSWORDS_LABEL = f"{GROUP}/passwords"

SHORTEST, LONGEST = 8, 1024
SHARED_WITH_AGENTS = "Agents know the workspace password, so the owner's must be a different one."

_FORM = re.compile(r"\$scrypt\$ln=(\d\d),r=(\d),p=(\d)\$([A-Za-z0-9+/]{22})\$([A-Za-z0-9+/]{43})", re.ASCII)


class Hash(NamedTuple):
    log_cost: int
    block_size: int
    passes: int
    salt: bytes
    digest: bytes = b""

    @classmethod
    def of(cls, password: str) -> Self:
        salted = cls(15, 8, 3, secrets.token_bytes(16))
        return salted._replace(digest=salted._derive(password))

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None also for a cost that would let one tenant's Secret exhaust the API."""
        if not (match := _FORM.fullmatch(text)):
            return None
        log_cost, block_size, passes = (int(each) for each in match.group(1, 2, 3))
        if not (14 <= log_cost <= 16 and block_size == 8 and 1 <= passes <= 5):
            return None
        return cls(
            log_cost, block_size, passes, *(base64.b64decode(each + "==") for each in match.group(4, 5))
        )

    def __str__(self) -> str:
        salt, digest = (base64.b64encode(each).decode().rstrip("=") for each in (self.salt, self.digest))
        return f"$scrypt$ln={self.log_cost},r={self.block_size},p={self.passes}${salt}${digest}"

    def matches(self, password: str) -> bool:
        return hmac.compare_digest(self._derive(password), self.digest)

    def _derive(self, password: str) -> bytes:
        # Keyboards differ in how they compose an accent.
        data = unicodedata.normalize("NFC", password).encode()
        cost = 2**self.log_cost
        return hashlib.scrypt(
            data, salt=self.salt, n=cost, r=self.block_size, p=self.passes, maxmem=2**27, dklen=32
        )


def objection(password: str) -> str | None:
    if not SHORTEST <= len(password) <= LONGEST:
        return f"A password has from {SHORTEST} to {LONGEST} characters."
    if not password.isprintable():
        return "A password is one line of printable characters."
    if keys.workspace_of(password) or keys.account_of(password):
        return "A password must not look like an API key."
    return None


def secret_name(opened: Workspace | Account) -> str:
    suffix = "account.passwords" if isinstance(opened, Account) else "passwords"
    return opened.spec.passwords_secret or f"{opened.metadata.name}.{suffix}"


def secret_metadata(opened: Workspace | Account) -> Manifest:
    """A Secret that the spec names is the user's, and outlives what it opens."""
    namespace, name, labels = opened.metadata.namespace, secret_name(opened), {PASSWORDS_LABEL: "true"}
    if opened.spec.passwords_secret:
        return {"namespace": namespace, "name": name, "labels": labels}
    if isinstance(opened, Workspace):
        return opened.child_metadata(name, **labels)
    metadata = kept_for(namespace, opened.metadata.name, "passwords", **labels)
    return metadata | {"ownerReferences": [opened.as_owner()]}


def account_holder(account: str) -> str:
    """The name of whoever knows the account's password."""
    return f"owner:{account}"
