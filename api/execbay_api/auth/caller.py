from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.workspace import Permission, Workspace


@dataclass(frozen=True)
class Caller:
    """What every credential becomes."""

    workspace: Workspace
    # For people, such as `key:agent`.
    name: str
    # Owns commands. It changes whenever the credential does, and reveals nothing of it.
    identity: str
    own_permissions: Collection[Permission]
    expires_at: datetime | None
    # The caller as of now, for work that outlasts a revocation. It raises if the credential has died.
    current: Callable[[], "Caller"]
    # What the owner has allowed beyond the credential's own permissions.
    grants: Collection[AccessRequest] = ()

    @property
    def permissions(self) -> Collection[Permission]:
        granted = any(grant.spec.capability == "executor.run" for grant in self.grants)
        return (
            list(dict.fromkeys([*self.own_permissions, "executor.run"])) if granted else self.own_permissions
        )

    @property
    def workspace_ref(self) -> WorkspaceRef:
        return WorkspaceRef.of(self.workspace)

    def require(self, permission: Permission) -> None:
        if permission not in self.permissions:
            raise ApiError("forbidden", f"This needs the permission {permission}, which {self.name} lacks.")


def unauthorized(message: str) -> ApiError:
    return ApiError("unauthorized", message)
