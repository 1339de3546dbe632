from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from execbay_api.auth.principal import Principal
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.account import Account, MemberRole
from execbay_crds.workspace import Permission, Workspace


class _Acting:
    principal: Principal

    @property
    def name(self) -> str:
        return self.principal.name

    @property
    def role(self) -> MemberRole | None:
        return self.principal.role

    @property
    def is_owner(self) -> bool:
        return self.role == "Owner"

    def require_owner(self) -> None:
        self.principal.require_owner()


@dataclass(frozen=True)
class Caller(_Acting):
    """A principal in one workspace. Every feature takes one."""

    principal: Principal
    workspace: Workspace
    own_permissions: Collection[Permission]
    # What the owner has allowed beyond the credential's own permissions.
    grants: Collection[AccessRequest]
    # The caller as of now, for work that outlasts a revocation. It raises if the credential has died.
    current: Callable[[], "Caller"]

    @property
    def identity(self) -> str:
        return self.principal.identity

    @property
    def holder(self) -> str:
        """Whose secrets and counted uses apply. An account's key shares those of the first key."""
        keys = self.workspace.spec.keys
        return keys[0].holder if self.principal.account and keys and not self.role else self.name

    @property
    def expires_at(self) -> datetime | None:
        return self.principal.expires_at

    @cached_property
    def permissions(self) -> Collection[Permission]:
        granted = any(grant.spec.capability == "executor.run" for grant in self.grants)
        return (
            list(dict.fromkeys([*self.own_permissions, "executor.run"])) if granted else self.own_permissions
        )

    @cached_property
    def workspace_ref(self) -> WorkspaceRef:
        return WorkspaceRef.of(self.workspace)

    def require(self, permission: Permission) -> None:
        if permission not in self.permissions:
            if self.role == "Viewer":
                self.require_owner()
            message = f"This needs the permission {permission}, which {self.name} lacks."
            if self.principal.account and not self.role:
                message += " It has those of the workspace's first key, which come from the template's keys."
            raise ApiError(Code.FORBIDDEN, message)


@dataclass(frozen=True)
class AccountCaller(_Acting):
    """An account's key or member, at the routes that are for no one workspace."""

    principal: Principal
    account: Account
    # The caller as of now. It raises if the credential has died.
    current: Callable[[], "AccountCaller"]

    def ref_of(self, workspace_name: str) -> WorkspaceRef:
        return WorkspaceRef(self.account.metadata.namespace, workspace_name)
