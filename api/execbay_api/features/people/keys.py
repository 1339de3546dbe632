"""An account's keys, as its Owners see, make and revoke them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_crds import console_keys, keys
from execbay_crds.account import Account, AccountKey
from execbay_crds.console_keys import ConsoleKeys, MadeKey
from execbay_crds.meta import Manifest, is_label
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import AccountCredentials, Stored
from execbay_kube.swap import compare_and_swap, put

MADE_KEYS = 64
_REMEMBERED_REVOCATIONS = 256
_LONGEST_SECONDS = 10 * 366 * 86400

KeyState = Literal["active", "expired", "revoked", "pending"]


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    expires_in: Annotated[int, Field(ge=1, le=_LONGEST_SECONDS)] | None = None

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not is_label(name):
            raise ValueError("use up to 63 small letters, digits and dashes, with no dash at either end")
        return name


class NewKey(BaseModel):
    name: str
    key: str = Field(repr=False)
    url: str
    expires_at: datetime | None


@dataclass(frozen=True)
class KeyInfo:
    name: str
    declared: bool
    state: KeyState
    created_at: datetime | None
    created_by: str | None
    expires_at: datetime | None


class KeyRing:
    def __init__(self, cluster: Cluster, view: WorkspaceView, writes: Writes, public_url: str) -> None:
        self._cluster = cluster
        self._view = view
        self._writes = writes
        self._public_url = public_url.rstrip("/")

    def list(self, owner: AccountCaller) -> list[KeyInfo]:
        owner.require_owner()
        credentials = self._view.account_credentials(owner.account)
        return [_describe(credentials, key) for key in credentials.keys]

    async def create(self, owner: AccountCaller, request: KeyRequest) -> NewKey:
        """Only the key's hash is kept."""
        now, key = (
            datetime.now(UTC).replace(microsecond=0),
            keys.mint_for_account(*AccountRef.of(owner.account)),
        )
        made = MadeKey(
            name=request.name,
            sha256=keys.digest(key),
            expires_at=now + timedelta(seconds=request.expires_in) if request.expires_in else None,
            created_at=now,
            created_by=owner.name,
        )

        def add(kept: ConsoleKeys) -> ConsoleKeys:
            if any(each.name == made.name for each in [*owner.account.spec.keys, *kept.made]):
                raise ApiError(Code.NAME_TAKEN, f"The account already has a key named {made.name}.")
            if len(kept.made) >= MADE_KEYS:
                message = f"The console keeps {MADE_KEYS} keys for an account. Revoke one first."
                raise ApiError(Code.QUOTA_EXCEEDED, message)
            return kept.model_copy(update={"made": [*kept.made, made]})

        with audit.recording_in(owner, "key.create", key=made.name):
            owner.require_owner()
            await self._change(owner, add)
        return NewKey(name=made.name, key=key, url=self._public_url, expires_at=made.expires_at)

    async def revoke(self, owner: AccountCaller, name: str) -> None:
        """A declared key stays in the spec, and this value of it never works again."""
        credentials = self._view.account_credentials(owner.account)
        declared = {key.name: credentials.declared_digest(key) for key in owner.account.spec.keys}

        def remove(kept: ConsoleKeys) -> ConsoleKeys:
            made, revoked = [each for each in kept.made if each.name != name], kept.revoked
            if digest := declared.get(name):
                revoked = list(dict.fromkeys([*revoked, digest]))
            elif made == kept.made:
                raise ApiError(Code.NOT_FOUND, "The account has no such key.")
            forgotten = set(revoked[:-_REMEMBERED_REVOCATIONS]) - set(declared.values())
            return ConsoleKeys(made=made, revoked=[each for each in revoked if each not in forgotten])

        with audit.recording_in(owner, "key.revoke", key=name[:63]):
            owner.require_owner()
            await self._change(owner, remove)

    async def _change(self, owner: AccountCaller, edit: Callable[[ConsoleKeys], ConsoleKeys]) -> None:
        account, metadata = owner.account, console_keys.secret_metadata(owner.account)

        async def read() -> Manifest | None:
            return await self._cluster.get(kinds.SECRET, metadata["namespace"], metadata["name"])

        async def swap(found: Manifest | None) -> Manifest:
            stored = Stored.read(found) if found else None
            content = edit(_kept(account, stored)).model_dump_json(by_alias=True)
            secret = {"metadata": metadata, "stringData": {console_keys.ENTRY: content}}
            return await put(self._cluster, kinds.SECRET, stored.metadata if stored else None, secret)

        written = await compare_and_swap(await read(), swap, read)
        await self._writes.await_unannounced(self._view.account_secrets, written)


def _kept(account: Account, stored: Stored | None) -> ConsoleKeys:
    kept = AccountCredentials(account, lambda _: stored).from_console
    if kept is None:
        message = f"The Secret {console_keys.secret_name(account)} can't be read. Restore it, or delete it."
        raise ApiError(Code.RECORDS_UNREADABLE, message)
    return kept


def _describe(credentials: AccountCredentials, key: AccountKey) -> KeyInfo:
    state: KeyState = "expired" if key.expired(datetime.now(UTC)) else "active"
    if not credentials.key_digest(key):
        state = "revoked" if credentials.declared_digest(key) else "pending"
    if isinstance(key, MadeKey):
        return KeyInfo(key.name, False, state, key.created_at, key.created_by, key.expires_at)
    return KeyInfo(key.name, True, state, None, None, key.expires_at)
