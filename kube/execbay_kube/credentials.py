"""Which credentials a workspace or an account has now, judged from its spec and its Secrets."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Self, get_args

from pydantic import ValidationError

from execbay_crds import console_keys, keys, passwords, signing
from execbay_crds.account import Account, AccountKey, Member
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.console_keys import ConsoleKeys
from execbay_crds.keys import Issuer
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.passwords import PASSWORDS_LABEL, Hash, Role
from execbay_crds.workspace import Key, Permission, Workspace
from execbay_kube import secrets

# The name of whoever knows a password, beside `key:<name>`.
PASSWORD_HOLDERS: dict[Role, str] = {"agent": "password", "owner": "owner"}
# What an account's Owner may do in its workspaces. Jails, and with them the vault's keys, are the agents'.
OWNERS_PERMISSIONS: list[Permission] = ["exec", "files", "links", "snapshots", "ports"]

_NO_CONSOLE_KEYS = ConsoleKeys()


@dataclass(frozen=True)
class Stored:
    """What is kept of one of our Secrets. An API key is not: only its hash."""

    metadata: Metadata
    key_digest: str = field(repr=False)
    signing_key: str = field(repr=False)
    hashes: dict[Role, str] = field(repr=False)
    # None where they can't be read.
    from_console: ConsoleKeys | None = field(default_factory=ConsoleKeys, repr=False)

    @classmethod
    def read(cls, secret: Manifest) -> Self:
        key = secrets.entry(secret, keys.KEY_ENTRY)
        return cls(
            # `kubectl apply` copies a Secret's content into an annotation.
            Metadata.model_validate({**secret["metadata"], "annotations": {}}),
            key and keys.digest(key),
            secrets.entry(secret, signing.SIGNING_ENTRY),
            {role: text for role in get_args(Role) if (text := secrets.entry(secret, role))},
            _console_keys(secrets.entry(secret, console_keys.ENTRY)),
        )

    def password_hash(self, role: Role, opened: Workspace | Account) -> Hash | None:
        if self.metadata.labels.get(PASSWORDS_LABEL) != "true":
            return None
        # A named Secret may be controlled by whatever syncs it; ours must not be a predecessor's.
        ours = self.metadata.controller_uid in (None, opened.metadata.uid)
        return Hash.parse(self.hashes.get(role, "")) if ours or opened.spec.passwords_secret else None


def _console_keys(text: str) -> ConsoleKeys | None:
    try:
        return ConsoleKeys.model_validate_json(text) if text else _NO_CONSOLE_KEYS
    except ValidationError:
        return None


@dataclass(frozen=True)
class AccountCredentials:
    account: Account
    find: Callable[[str], Stored | None]

    @cached_property
    def from_console(self) -> ConsoleKeys | None:
        stored = self.find(console_keys.secret_name(self.account))
        is_own = stored and stored.metadata.controller_uid in (None, self.account.metadata.uid)
        return stored.from_console if stored and is_own else _NO_CONSOLE_KEYS

    @property
    def keys(self) -> list[AccountKey]:
        return [*self.account.spec.keys, *(self.from_console.made if self.from_console else ())]

    @property
    def password_hash(self) -> Hash | None:
        stored = self.find(passwords.secret_name(self.account))
        return stored.password_hash("owner", self.account) if stored else None

    def key_digest(self, key: AccountKey) -> str:
        """Empty for a key that was revoked, or may have been."""
        digest = self.declared_digest(key)
        return digest if self.from_console and digest not in self.from_console.revoked else ""

    def declared_digest(self, key: AccountKey) -> str:
        if key.sha256:
            return key.sha256.lower()
        stored = self.find(keys.account_secret_name(self.account.metadata.name, key.name))
        is_own = stored and stored.metadata.controller_uid == self.account.metadata.uid
        return stored.key_digest if stored and is_own and not stored.metadata.deletion_timestamp else ""

    def identity(self, key: AccountKey) -> str:
        """The same in each of the account's workspaces."""
        return self._identity(self.account.holder(key), self.key_digest(key))

    def password_identity(self, stored: Hash) -> str:
        return self._identity(passwords.account_holder(self.account.metadata.name), stored)

    def member_identity(self, person: str, entry: Member) -> str:
        return self._identity(person, json.dumps([self.account.metadata.name, entry.group, entry.email]))

    def is_owner(self, issuer: Issuer) -> bool:
        """Whether the password, or the entry of `members`, that made someone an Owner still does."""
        if (stored := self.password_hash) and issuer.identity == self.password_identity(stored):
            return True
        owners = (each for each in self.account.spec.members if each.role == "Owner")
        return any(issuer.identity == self.member_identity(issuer.name, each) for each in owners)

    def holders(self, now: datetime) -> dict[str, str]:
        working = [key for key in self.keys if self.key_digest(key) and not key.expired(now)]
        return {self.identity(key): self.account.holder(key) for key in working}

    def _identity(self, holder: str, secret_hash: object) -> str:
        facts = f"{self.account.metadata.namespace}/{holder}/{secret_hash}"
        return hashlib.sha256(facts.encode()).hexdigest()[:32]


def accounts_permissions(workspace: Workspace) -> list[Permission]:
    """An account's key may do what the workspace's first key may."""
    return workspace.spec.keys[0].permissions if workspace.spec.keys else []


@dataclass(frozen=True)
class Credentials:
    workspace: Workspace
    find: Callable[[str], Stored | None]
    account: AccountCredentials | None = None
    find_clients: Callable[[], Sequence[ConnectedClient]] = tuple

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
        return stored.password_hash(role, self.workspace) if stored else None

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
        own |= {each.identity: each.holder for each in self.connected(now)}
        return own | (self.account.holders(now) if self.account else {})

    def connected(self, now: datetime) -> list[ConnectedClient]:
        return [each for each in self.find_clients() if self._stands(each, now)]

    def client(self, identity: str, now: datetime) -> ConnectedClient | None:
        found = next((each for each in self.find_clients() if each.identity == identity), None)
        return found if found and self._stands(found, now) else None

    def may_share(self, issuer: Issuer, now: datetime) -> bool:
        """Whether a link's issuer is still the same credential, and still allowed to make links."""
        if issuer.name == PASSWORD_HOLDERS["agent"]:
            return issuer.identity == self.identity(issuer.name, self.password_hash("agent") or "")
        if client := self.client(issuer.identity, now):
            return "links" in client.permissions_in(self.workspace)
        if self.account and self.account.is_owner(issuer):
            return True
        if self.account and issuer.identity in self.account.holders(now):
            return "links" in accounts_permissions(self.workspace)
        return any(
            issuer.identity == self.identity(key.holder, self.key_digest(key))
            for key in self.workspace.spec.keys
            if key.holder == issuer.name and "links" in key.permissions and not key.expired(now)
        )

    def _stands(self, client: ConnectedClient, now: datetime) -> bool:
        """A consent lasts only while whoever gave it is an owner."""
        giver, stored = client.spec.consented_by, self.password_hash("owner")
        by_password = stored and giver.identity == self.identity(PASSWORD_HOLDERS["owner"], stored)
        is_an_owner = by_password or (self.account is not None and self.account.is_owner(giver))
        return is_an_owner and client.is_of(self.workspace, now)

    def _owned(self, name: str) -> Stored | None:
        stored = self.find(name)
        if stored is None or stored.metadata.deletion_timestamp:
            return None
        return stored if stored.metadata.controller_uid == self.workspace.metadata.uid else None
