"""The browsers that are signed in to an account, or to one of its workspaces."""

from dataclasses import dataclass
from datetime import datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller
from execbay_api.auth.members import Members
from execbay_api.auth.sessions import Sessions
from execbay_api.cluster.caches import account_name
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds.account import Account
from execbay_crds.console_session import ConsoleSessionSpec
from execbay_kube.credentials import PASSWORD_HOLDERS


@dataclass(frozen=True)
class SessionInfo:
    id: str
    who: str
    # Where one of that workspace's own passwords opened it.
    workspace: str | None
    client: str
    browser: str
    created_at: datetime | None
    expires_at: datetime
    is_current: bool


class AccountSessions:
    def __init__(self, view: WorkspaceView, sessions: Sessions, members: Members) -> None:
        self._view = view
        self._sessions = sessions
        self._members = members

    def list(self, caller: AccountCaller) -> list[SessionInfo]:
        """The newest first. A Viewer sees only their own."""
        return [
            SessionInfo(
                session.metadata.name,
                spec.who,
                spec.password.workspace if spec.password else None,
                spec.client,
                spec.browser,
                session.metadata.creation_timestamp,
                spec.expires_at,
                session.metadata.name == caller.principal.session,
            )
            for session in self._sessions.alive()
            if self._opens(spec := session.spec, caller.account)
            and (caller.is_owner or spec.who == caller.name)
        ]

    async def revoke(self, caller: AccountCaller, session_id: str) -> None:
        with audit.recording_in(caller, "session.revoke", id=session_id[:64]) as what:
            found = next((each for each in self.list(caller) if each.id == session_id), None)
            if found is None:
                raise ApiError(Code.NOT_FOUND, "That session has already ended.")
            what["holder"] = found.who
            await self._sessions.end(session_id)

    def _opens(self, spec: ConsoleSessionSpec, account: Account) -> bool:
        if not (spec.password and spec.password.workspace):
            return self._members.membership(spec, account) is not None
        workspace = self._view.workspace(WorkspaceRef(spec.password.namespace, spec.password.workspace))
        if workspace is None or (spec.password.namespace, account_name(workspace)) != AccountRef.of(account):
            return False
        credentials = self._view.credentials(workspace)
        return any(
            spec.password.identity == credentials.identity(holder, credentials.password_hash(role))
            for role, holder in PASSWORD_HOLDERS.items()
        )
