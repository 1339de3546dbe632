"""From an API key to its Principal."""

import hmac
from datetime import UTC, datetime

from execbay_api.auth.account_keys import AccountKeys
from execbay_api.auth.principal import UNKNOWN_KEY, Principal, only_in, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds import keys
from execbay_crds.meta import rfc3339
from execbay_crds.workspace import Key, Workspace

_NEW_KEY_SECONDS = 0.1


class Keys:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads
        self.of_accounts = AccountKeys(view, reads)

    async def authenticate(self, key: str) -> Principal:
        if named := keys.account_of(key):
            return await self.of_accounts.authenticate(AccountRef(*named), keys.digest(key))
        if (named := keys.workspace_of(key)) is None:
            raise unauthorized(
                "An API key looks like xb_<namespace>_<workspace>_<random>, and an account's begins with xa_."
            )
        home, digest = WorkspaceRef(*named), keys.digest(key)
        if found := self._find(home, digest):
            return self._principal(*found, digest)
        # The watch brings a key that has just been made sooner than a read would.
        await self._view.until(home, lambda: self._find(home, digest), _NEW_KEY_SECONDS)
        if found := self._find(home, digest):
            return self._principal(*found, digest)
        await self._reads.confirm_miss(home, self._view.workspaces, self._view.secrets)
        return self.principal(home, digest)

    def principal(self, home: WorkspaceRef, digest: str) -> Principal:
        if (found := self._find(home, digest)) is None:
            raise unauthorized(UNKNOWN_KEY)
        return self._principal(*found, digest)

    def _principal(self, workspace: Workspace, key: Key, digest: str) -> Principal:
        if key.expires_at and key.expired(datetime.now(UTC)):
            raise unauthorized(f"The key {key.name} expired at {rfc3339(key.expires_at)}.")
        home = WorkspaceRef.of(workspace)
        return Principal(
            key.holder,
            self._view.credentials(workspace).identity(key.holder, digest),
            home,
            only_in(workspace, key.permissions),
            lambda: self.principal(home, digest),
            key.expires_at,
        )

    def _find(self, home: WorkspaceRef, digest: str) -> tuple[Workspace, Key] | None:
        if workspace := self._view.workspace(home):
            credentials = self._view.credentials(workspace)
            for key in workspace.spec.keys:
                if hmac.compare_digest(credentials.key_digest(key), digest):
                    return workspace, key
        return None
