"""From a workspace's password to its Principal."""

from execbay_api.auth.password_checks import Lock, PasswordChecks
from execbay_api.auth.principal import Principal, only_in, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import passwords
from execbay_crds.passwords import Hash, Role
from execbay_crds.workspace import Permission
from execbay_kube.credentials import PASSWORD_HOLDERS

PERMISSIONS: dict[Role, list[Permission]] = {"agent": ["exec", "files", "links"], "owner": []}
TITLES: dict[Role, str] = {"agent": "workspace password", "owner": "owner password"}


class Passwords:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads
        self.checks = PasswordChecks()

    async def authenticate(
        self, workspace_ref: WorkspaceRef, role: Role, password: str, client: str
    ) -> Principal:
        """One refusal for every cause, so that it tells nothing of which workspaces exist."""
        proven = await self.checks.prove(
            Lock(workspace_ref, PASSWORD_HOLDERS[role]),
            password,
            client,
            lambda: self._hash(workspace_ref, role),
            lambda: self._catch_up(workspace_ref),
        )
        if proven is None:
            raise unauthorized(f"That is not the {TITLES[role]} of the workspace in this address.")
        return self.principal(workspace_ref, role, proven)

    def principal(self, workspace_ref: WorkspaceRef, role: Role, proven: Hash) -> Principal:
        workspace = self._view.workspace(workspace_ref)
        if workspace is None or self._hash(workspace_ref, role) != proven:
            raise unauthorized("The password has been changed.")
        holder = PASSWORD_HOLDERS[role]
        return Principal(
            holder,
            self._view.credentials(workspace).identity(holder, proven),
            workspace_ref,
            only_in(workspace, PERMISSIONS[role]),
            lambda: self.principal(workspace_ref, role, proven),
            role="Owner" if role == "owner" else None,
        )

    def _hash(self, workspace_ref: WorkspaceRef, role: Role) -> Hash | None:
        workspace = self._view.workspace(workspace_ref)
        return self._view.credentials(workspace).password_hash(role) if workspace else None

    async def _catch_up(self, workspace_ref: WorkspaceRef) -> None:
        if workspace := self._view.workspace(workspace_ref):
            name = passwords.secret_name(workspace)
            await self._reads.confirm_miss(
                workspace_ref, self._view.workspaces, self._view.password_secrets, name=name
            )
