"""The one place where a principal is let into a workspace."""

from execbay_api.auth.caller import Caller
from execbay_api.auth.principal import UNKNOWN_KEY, Principal, unauthorized
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import WorkspaceRef


class Authorizer:
    def __init__(self, view: WorkspaceView) -> None:
        self._view = view

    def authorize(self, principal: Principal, workspace_ref: WorkspaceRef | None) -> Caller:
        """One refusal for every cause, so that it tells nothing of which workspaces exist."""
        meant = workspace_ref or principal.home
        workspace = self._view.workspace(meant) if meant else None
        if workspace is None or (permissions := principal.permissions_in(workspace)) is None:
            raise unauthorized(UNKNOWN_KEY)
        grants = self._view.grants(workspace, principal.identity) if principal.takes_grants else ()
        return Caller(
            principal, workspace, permissions, grants, lambda: self.authorize(principal.current(), meant)
        )
