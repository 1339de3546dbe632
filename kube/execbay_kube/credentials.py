"""Which credentials a workspace or an account has now, judged from its spec and its Secrets."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, get_args

from execbay_crds import keys, passwords, signing
from execbay_crds.account import Account, AccountKey
from execbay_crds.keys import Issuer
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.passwords import PASSWORDS_LABEL, Hash, Role
from execbay_crds.workspace import Key, Permission, Workspace
from execbay_kube import secrets

# The name of whoever knows a password, beside `key:<name>`.
PASSWORD_HOLDERS: dict[Role, str] = {"agent": "password", "owner": "owner"}


@dataclass(frozen=True)
class Stored:
    """What is kept of one of our Secrets. An API key is not: only its hash."""

    metadata: Metadata
    key_digest: str = field(repr=False)
    signing_key: str = field(repr=False)
    hashes: dict[Role, str] = field(repr=False)

    @classmethod
    def read(cls, secret: Manifest) -> Self:
        key = secrets.entry(secret, keys.KEY_ENTRY)
        return cls(
            # `kubectl apply` copies a Secret's content into an annotation.
            Metadata.model_validate({**secret["metadata"], "annotations": {}}),
            key and keys.digest(key),
            secrets.entry(secret, signing.SIGNING_ENTRY),
            {role: text for role in get_args(Role) if (text := secrets.entry(secret, role))},
        )


@dataclass(frozen=True)
class AccountCredentials:
    account: Account
    find: Callable[[str], Stored | None]

    def key_digest(self, key: AccountKey) -> str:
        if key.sha256:
            return key.sha256.lower()
        stored = self.find(keys.account_secret_name(self.account.metadata.name, key.name))
        is_own = stored and stored.metadata.controller_uid == self.account.metadata.uid
        return stored.key_digest if stored and is_own and not stored.metadata.deletion_timestamp else ""

    def identity(self, key: AccountKey) -> str:
        """The same in each of the account's workspaces."""
        facts = f"{self.account.metadata.namespace}/{self.account.holder(key)}/{self.key_digest(key)}"
        return hashlib.sha256(facts.encode()).hexdigest()[:32]

    def holders(self, now: datetime) -> dict[str, str]:
        working = [key for key in self.account.spec.keys if self.key_digest(key) and not key.expired(now)]
        return {self.identity(key): self.account.holder(key) for key in working}


def accounts_permissions(workspace: Workspace) -> list[Permission]:
    """An account's key may do what the workspace's first key may."""
    return workspace.spec.keys[0].permissions if workspace.spec.keys else []


@dataclass(frozen=True)
class Credentials:
    workspace: Workspace
    find: Callable[[str], Stored | None]
    account: AccountCredentials | None = None

    @property
    def signing_key(self) -> str | None:
        stored = self._owned(signing.secret_name(self.workspace.metadata.name))
        return (stored and stored.signing_key) or None

    def key_digest(self, key: Key) -> str:
        if key.sha256:
            return key.sha256.lower()
        stored = self._owned(keys.secret_name(self.workspace.metadata.name, key.name))
        return stored.key_digest if stored else ""

    def password_hash(self, role: Role) -> Hash | None:
        stored = self.find(passwords.secret_name(self.workspace))
        if stored is None or stored.metadata.labels.get(PASSWORDS_LABEL) != "true":
            return None
        # A named Secret may be controlled by whatever syncs it; ours must not be a predecessor's.
        ours = stored.metadata.controller_uid in (None, self.workspace.metadata.uid)
        return (
            Hash.parse(stored.hashes.get(role, "")) if ours or self.workspace.spec.passwords_secret else None
        )

    def identity(self, holder: str, secret_hash: object) -> str:
        """The auth version: it changes whenever the credential does, and reveals nothing of it."""
        metadata = self.workspace.metadata
        return hashlib.sha256(
            f"{metadata.namespace}/{metadata.name}/{holder}/{secret_hash}".encode()
        ).hexdigest()[:32]

    def holders(self, now: datetime) -> dict[str, str]:
        """The name of each credential that works now, by its identity."""
        held: dict[str, object] = {
            key.holder: self.key_digest(key) for key in self.workspace.spec.keys if not key.expired(now)
        }
        held[PASSWORD_HOLDERS["agent"]] = self.password_hash("agent")
        own = {self.identity(name, secret): name for name, secret in held.items() if secret}
        return own | (self.account.holders(now) if self.account else {})

    def may_share(self, issuer: Issuer, now: datetime) -> bool:
        """Whether a link's issuer is still the same credential, and still allowed to make links."""
        if issuer.name == PASSWORD_HOLDERS["agent"]:
            return issuer.identity == self.identity(issuer.name, self.password_hash("agent") or "")
        if self.account and issuer.identity in self.account.holders(now):
            return "links" in accounts_permissions(self.workspace)
        return any(
            issuer.identity == self.identity(key.holder, self.key_digest(key))
            for key in self.workspace.spec.keys
            if key.holder == issuer.name and "links" in key.permissions and not key.expired(now)
        )

    def _owned(self, name: str) -> Stored | None:
        stored = self.find(name)
        if stored is None or stored.metadata.deletion_timestamp:
            return None
        return stored if stored.metadata.controller_uid == self.workspace.metadata.uid else None
