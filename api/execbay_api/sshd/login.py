"""One SSH connection: who it is, and for how long that holds. What it does not override, asyncssh refuses."""

import asyncio
import contextlib
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import asyncssh

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.in_flight import counted
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.targets.keys import one_line
from execbay_api.sshd.parts import Parts
from execbay_api.sshd.pending_logins import PendingLogins
from execbay_api.sshd.session import Session
from execbay_crds import ssh_session
from execbay_executor.protocol.jail import JAILS
from execbay_executor.system.tasks import in_background
from execbay_kube import logs

CONNECTIONS = 64

_OFFERS = 20
_LOOK_SECONDS = 0.5
_SHARED_USER = re.compile(r"([a-z0-9][-a-z0-9]{0,62})\.([a-z0-9][-a-z0-9]{0,62})")


class _Claim(NamedTuple):
    workspace_ref: WorkspaceRef
    session_name: str


class Login(asyncssh.SSHServer):
    def __init__(
        self,
        parts: Parts,
        pending_logins: PendingLogins,
        logged_in: Counter[WorkspaceRef],
        owner_of_port: Callable[[], WorkspaceRef | None] | None,
    ) -> None:
        """Without `owner_of_port` this is the shared port, where the user name picks the workspace."""
        self._parts = parts
        self._pending_logins = pending_logins
        self._logged_in = logged_in
        self._owner_of_port = owner_of_port
        self._offers = 0
        self._tried: WorkspaceRef | None = None
        self._sessions = 0
        self._claim: _Claim | None = None
        # The session's UID and the pod's: a connection outlives neither.
        self._bound_to: tuple[str, str] | None = None
        self._guard: asyncio.Task[None] | None = None

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._conn = conn
        self._client = (conn.get_extra_info("peername") or [""])[0]
        self._pending_logins.enter(conn, self._client)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pending_logins.leave(self._conn)
        if self._guard:
            self._guard.cancel()
        elif self._tried:
            logs.audit("ssh.login", None, "/".join(self._tried), "unauthorized", client=self._client)

    def begin_auth(self, username: str) -> bool:
        return True

    def public_key_auth_supported(self) -> bool:
        return True

    async def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        """Also called for a key that is only asked about. So the first to be accepted is the only one."""
        self._offers += 1
        if self._offers > _OFFERS:
            self._conn.disconnect(asyncssh.DISC_NO_MORE_AUTH_METHODS_AVAILABLE, "Too many keys were offered")
        if self._offers > _OFFERS or (workspace_ref := self._addressed(username)) is None:
            return False
        claim = _Claim(workspace_ref, ssh_session.name_for(workspace_ref.name, one_line(key)))
        self._tried = workspace_ref
        if not self._is_admitted(claim, key):
            caches = (self._parts.sessions, self._parts.view.executors, self._parts.view.requests)
            await self._parts.reads.catch_up(workspace_ref, *caches)
        if self._claim not in (None, claim) or not self._is_admitted(claim, key):
            return False
        self._claim = claim
        return True

    def auth_completed(self) -> None:
        self._pending_logins.leave(self._conn)
        self._guard = in_background(self._watch())

    def session_requested(self) -> Session | bool:
        if self._sessions >= JAILS:
            return False
        self._sessions += 1
        return Session(self._parts, self._caller, self._session_ended)

    def connection_requested(self, dest_host: str, dest_port: int, orig_host: str, orig_port: int) -> bool:
        """The default refusal reads like a closed port."""
        raise asyncssh.ChannelOpenError(asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED, "execbay forwards nothing")

    def _session_ended(self) -> None:
        self._sessions -= 1

    def _addressed(self, username: str) -> WorkspaceRef | None:
        if self._owner_of_port:
            return self._owner_of_port()
        return WorkspaceRef(*named.groups()) if (named := _SHARED_USER.fullmatch(username)) else None

    def _is_admitted(self, claim: _Claim, key: asyncssh.SSHKey) -> bool:
        with contextlib.suppress(ApiError):
            self._judge(claim)
            session = self._parts.sessions.get(claim.workspace_ref.namespace, claim.session_name)
            return session is not None and session.spec.public_key == one_line(key)
        return False

    def _caller(self) -> Caller:
        assert self._claim is not None
        caller, present = self._judge(self._claim)
        self._bound_to = self._bound_to or present
        if present != self._bound_to:
            raise ApiError(Code.FORBIDDEN, "The session or the executor has been replaced.")
        return caller

    def _judge(self, claim: _Claim) -> tuple[Caller, tuple[str, str]]:
        workspace = self._parts.view.workspace(claim.workspace_ref)
        session = self._parts.sessions.get(claim.workspace_ref.namespace, claim.session_name)
        is_its = workspace and session and session.spec.workspace == claim.workspace_ref.name
        if not (
            workspace and session and is_its and (caller := self._parts.accesses.holder(session, workspace))
        ):
            raise ApiError(Code.FORBIDDEN, "The session was revoked, has expired, or has lost executor.run.")
        pod = self._parts.view.pod(workspace)
        if (
            pod is None
            or pod.metadata.deletion_timestamp
            or not self._parts.view.executor_state(workspace).wanted
        ):
            raise ApiError(Code.EXECUTOR_NOT_READY, "The executor was stopped.")
        return caller, (session.metadata.uid, pod.metadata.uid)

    async def _watch(self) -> None:
        assert self._claim is not None
        workspace_ref = self._claim.workspace_ref
        try:
            if self._logged_in[workspace_ref] >= CONNECTIONS:
                raise ApiError(Code.TOO_MANY_REQUESTS, f"The workspace has {CONNECTIONS} SSH connections.")
            audit.record(self._caller(), "ssh.login", session=self._claim.session_name, client=self._client)
            with counted(self._logged_in, workspace_ref):
                while self._caller():
                    await self._parts.view.change(workspace_ref, _LOOK_SECONDS)
        except ApiError as error:
            self._conn.disconnect(asyncssh.DISC_BY_APPLICATION, f"execbay: {error.message}")
