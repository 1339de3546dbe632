"""Changing an account's or a workspace's password. One that a person or Git declared is never edited."""

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.password_checks import Lock, PasswordChecks
from execbay_api.auth.passwords import TITLES
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import passwords
from execbay_crds.account import Account
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL, Metadata
from execbay_crds.passwords import Hash, Role
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import PASSWORD_HOLDERS, Stored
from execbay_kube.swap import put


class PasswordChanges:
    def __init__(self, cluster: Cluster, view: WorkspaceView, writes: Writes, checks: PasswordChecks) -> None:
        self._cluster = cluster
        self._view = view
        self._writes = writes
        self._checks = checks

    def obstacle(self, opened: Workspace | Account) -> str | None:
        """Why its passwords can't be changed here."""
        stored = self._view.password_secrets.get(opened.metadata.namespace, passwords.secret_name(opened))
        return _obstacle(opened, stored)

    async def of_account(self, owner: AccountCaller, present: str, new: str, client: str) -> Hash:
        """It always takes the present one: a member who could set it would stay an Owner once removed."""
        account = owner.account
        with audit.recording_in(owner, "password.change"):
            owner.require_owner()
            stored = await self._changeable(account, new)
            lock = Lock(WorkspaceRef.of(account), passwords.account_holder(account.metadata.name))
            if not await self._guessed(lock, _hash_in(stored, "owner", account), present, client):
                raise ApiError(Code.FORBIDDEN, "That is not the account's present password.")
            return await self._store(account, stored, "owner", new)

    async def of_workspace(self, caller: Caller, role: Role, present: str, new: str, client: str) -> Hash:
        workspace, place = caller.workspace, caller.workspace_ref
        other: Role = "agent" if role == "owner" else "owner"
        with audit.recording(caller, "password.change", user=role):
            stored = await self._changeable(workspace, new)
            own, others = (_hash_in(stored, each, workspace) for each in (role, other))
            lock = Lock(place, PASSWORD_HOLDERS[role])
            if needs_present(caller) and not await self._guessed(lock, own, present, client):
                raise ApiError(Code.FORBIDDEN, f"That is not the present {TITLES[role]}.")
            if others and not needs_present(caller):
                is_shared = await self._checks.matches(others, new)
            else:
                # The answer tells whether this is the other password, so it counts as a guess at that.
                lock = Lock(place, PASSWORD_HOLDERS[other])
                is_shared = others is not None and await self._guessed(lock, others, new, client)
            if is_shared:
                raise ApiError(Code.INVALID_REQUEST, passwords.SHARED_WITH_AGENTS)
            return await self._store(workspace, stored, role, new)

    async def _changeable(self, opened: Workspace | Account, new: str) -> Stored | None:
        if objection := passwords.objection(new):
            raise ApiError(Code.INVALID_REQUEST, objection)
        found = await self._cluster.get(
            kinds.SECRET, opened.metadata.namespace, passwords.secret_name(opened)
        )
        stored = Stored.read(found) if found else None
        if obstacle := _obstacle(opened, stored):
            raise ApiError(Code.FORBIDDEN, obstacle)
        return stored

    async def _guessed(self, lock: Lock, stored: Hash | None, password: str, client: str) -> bool:
        return await self._checks.prove(lock, password, client, lambda: stored) is not None

    async def _store(self, opened: Workspace | Account, stored: Stored | None, role: Role, new: str) -> Hash:
        hashed = await self._checks.hash(new)
        secret = {"metadata": passwords.secret_metadata(opened), "stringData": {role: str(hashed)}}
        written = await put(self._cluster, kinds.SECRET, stored.metadata if stored else None, secret)
        await self._writes.await_unannounced(self._view.password_secrets, written)
        return hashed


def needs_present(caller: Caller) -> bool:
    """An account's Owner may set either password. Anyone else must know the one that they replace."""
    return not (caller.principal.account and caller.is_owner)


def _hash_in(stored: Stored | None, role: Role, opened: Workspace | Account) -> Hash | None:
    return stored.password_hash(role, opened) if stored else None


def _was_made_for(secret: Metadata, opened: Workspace | Account) -> bool:
    """One that was restored from a backup has lost its owner, and kept its label."""
    label = ACCOUNT_LABEL if isinstance(opened, Account) else WORKSPACE_LABEL
    return secret.controller_uid in (None, opened.metadata.uid) and label in secret.labels


def _obstacle(opened: Workspace | Account, stored: Stored | None) -> str | None:
    name, is_account = opened.metadata.name, isinstance(opened, Account)
    command = f"execbay password {'--account ' * is_account}{name} -n {opened.metadata.namespace}"
    is_ours = stored is None or _was_made_for(stored.metadata, opened)
    if opened.spec.passwords_secret or not is_ours:
        return (
            f"This password is declared in the Secret {passwords.secret_name(opened)}, perhaps from Git. "
            f"Change it there: `{command} --manifest` prints a new one."
        )
    if is_account and stored is None:
        return f"This account has no password. Whoever runs execbay can set one with `{command}`."
    return None
