"""The one place where a principal is let into a workspace, or into an account."""

from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.principal import UNKNOWN_KEY, Principal, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.meta import is_label

_NO_WORKSPACE = (
    "The account has no such workspace. GET /v1/workspaces lists them, each with the URL of its routes."
)
_NONE_NAMED = (
    "With an account's key, call this at a workspace's own URL. GET /v1/workspaces lists those, and "
    "POST /v1/workspaces makes one."
)


class Authorizer:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads

    def authorize(self, principal: Principal, workspace_ref: WorkspaceRef | None) -> Caller:
        """One refusal for every cause, so that it tells nothing of which workspaces exist."""
        meant = workspace_ref or principal.home
        workspace = self._view.workspace(meant) if meant else None
        if meant is None and principal.account:
            raise ApiError(Code.WORKSPACE_NOT_FOUND, _NONE_NAMED)
        if workspace is None or (permissions := principal.permissions_in(workspace)) is None:
            raise no_workspace() if principal.account else unauthorized(UNKNOWN_KEY)
        grants = self._view.grants(workspace, principal.identity) if principal.takes_grants else ()
        uid = workspace.metadata.uid

        def current() -> Caller:
            # An account's key also opens a later workspace of this name, which this call was not meant for.
            caller = self.authorize(principal.current(), meant)
            if principal.account and caller.workspace.metadata.uid != uid:
                raise no_workspace()
            return caller

        return Caller(principal, workspace, permissions, grants, current)

    async def catch_up(self, principal: Principal, workspace_ref: WorkspaceRef | None) -> None:
        """An account's key may be used at a workspace that another replica has only just made."""
        if principal.account and workspace_ref and is_label(workspace_ref.name):
            workspace = self._view.workspace(workspace_ref)
            if workspace is None or principal.permissions_in(workspace) is None:
                await self._reads.confirm_miss(workspace_ref, self._view.workspaces)

    async def enter(self, caller: AccountCaller, workspace_name: str) -> Caller:
        await self.catch_up(caller.principal, workspace_ref := caller.ref_of(workspace_name))
        return self.authorize(caller.principal.current(), workspace_ref)

    def authorize_account(self, principal: Principal) -> AccountCaller:
        if principal.account is None:
            message = f"This needs an account's key, xa_…, and {principal.name} is one workspace's."
            raise ApiError(Code.FORBIDDEN, message)
        if (account := self._view.account(principal.account)) is None:
            raise unauthorized(UNKNOWN_KEY)
        return AccountCaller(principal, account, lambda: self.authorize_account(principal.current()))


def no_workspace() -> ApiError:
    return ApiError(Code.WORKSPACE_NOT_FOUND, _NO_WORKSPACE)
