"""From an API key to its Caller."""

import hmac
from datetime import UTC, datetime

from execbay_api.auth.caller import Caller, unauthorized
from execbay_api.cluster.directory import Directory
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import keys
from execbay_crds.meta import rfc3339
from execbay_crds.workspace import Key, Workspace

_UNKNOWN = "This key opens no workspace here: it is mistyped, revoked, or another workspace's."


class Keys:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    async def authenticate(self, key: str, addressed: WorkspaceRef | None) -> Caller:
        named = keys.workspace_of(key)
        if named is None:
            raise unauthorized("An API key looks like xb_<namespace>_<workspace>_<random>.")
        if addressed not in (None, workspace_ref := WorkspaceRef(*named)):
            raise unauthorized(_UNKNOWN)
        digest = keys.digest(key)
        if self._find(workspace_ref, digest) is None:
            await self._directory.confirm_miss(
                workspace_ref, self._directory.workspaces, self._directory.secrets
            )
        return self.caller(workspace_ref, digest)

    def caller(self, workspace_ref: WorkspaceRef, digest: str) -> Caller:
        if (found := self._find(workspace_ref, digest)) is None:
            raise unauthorized(_UNKNOWN)
        workspace, key = found
        if key.expires_at and key.expired(datetime.now(UTC)):
            raise unauthorized(f"The key {key.name} expired at {rfc3339(key.expires_at)}.")
        identity = self._directory.credentials(workspace).identity(key.holder, digest)
        return Caller(
            workspace,
            key.holder,
            identity,
            key.permissions,
            key.expires_at,
            lambda: self.caller(workspace_ref, digest),
            self._directory.grants(workspace, identity),
        )

    def _find(self, workspace_ref: WorkspaceRef, digest: str) -> tuple[Workspace, Key] | None:
        if workspace := self._directory.workspace(workspace_ref):
            credentials = self._directory.credentials(workspace)
            for key in workspace.spec.keys:
                if hmac.compare_digest(credentials.key_digest(key), digest):
                    return workspace, key
        return None
