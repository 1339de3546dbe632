"""Which public keys may log in to a workspace, and as whom."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

from cachetools import LRUCache

from execbay_api.auth.caller import Caller
from execbay_api.auth.issuers import Issuers
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.settings import Settings
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.ssh import keys
from execbay_api.features.ssh.models import AccessWish, NewSSHAccess, SSHAccess
from execbay_api.features.targets.keys import one_line
from execbay_crds import public_keys, ssh_session
from execbay_crds.keys import Issuer
from execbay_crds.meta import Manifest
from execbay_crds.ssh_session import SSHSession, SSHSessionSpec
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.swap import ContendedError, compare_and_swap, put

SESSIONS = 64

_PORT_SECONDS = 30
_ATTEMPTS = 3
_KNOCKS = 12
_KNOCK_SECONDS = 0.25
_REMEMBERED = 10_000


class SSHAccesses:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        sessions: Cache[SSHSession],
        sandboxes: Sandboxes,
        issuers: Issuers,
        settings: Settings,
    ) -> None:
        self.host_key = keys.HostKey(cluster, settings)
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes
        self._sessions = sessions
        self._sandboxes = sandboxes
        self._issuers = issuers
        self._values = settings.ssh
        self._service_host = f"{settings.ssh.name}.{settings.release_namespace}.svc"
        self._knocked: LRUCache[str, bool] = LRUCache(_REMEMBERED)

    async def create(self, caller: Caller, wish: AccessWish) -> NewSSHAccess:
        caller.require("executor.run")
        if not self._values.enabled:
            raise ApiError(Code.SSH_NOT_READY, "Direct SSH is turned off here: see the chart's ssh.enabled.")
        public, private = (
            keys.new_pair() if wish.public_key is None else (keys.read_public_key(wish.public_key), None)
        )
        await self._await_door(caller)
        caller = caller.current()
        ends = [
            datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=wish.expires_in),
            caller.expires_at,
        ]
        if "executor.run" not in caller.own_permissions:
            ends.append(
                max(
                    (each.ends_at for each in caller.grants if each.spec.capability == "executor.run"),
                    default=None,
                )
            )
        spec = SSHSessionSpec(
            workspace=caller.workspace_ref.name,
            public_key=public,
            issuer=Issuer(name=caller.name, identity=caller.identity),
            expires_at=min(filter(None, ends)),
        )
        described = await self._describe(await self._store(caller, spec), caller.workspace)
        return NewSSHAccess(**described.model_dump(), private_key=private)

    async def list_own(self, caller: Caller) -> list[SSHAccess]:
        return [await self._describe(session, caller.workspace) for session in await self._own(caller)]

    async def revoke(self, caller: Caller, name: str) -> SSHAccess:
        session = next((each for each in await self._own(caller) if each.metadata.name == name), None)
        if session is None:
            raise ApiError(
                Code.SESSION_NOT_FOUND, "No such SSH session. Only the credential that made one sees it."
            )
        described = await self._describe(session, caller.workspace)
        await self.delete(caller, session)
        return described

    async def delete(self, caller: Caller, session: SSHSession) -> None:
        metadata = session.metadata
        await self._writes.delete(caller.workspace_ref, self._sessions, metadata)

    def alive(self, workspace: Workspace) -> list[SSHSession]:
        sessions = self._sessions.grouped(workspace.metadata.namespace, workspace.metadata.name)
        return [session for session in sessions if self.holder(session, workspace)]

    def holder(self, session: SSHSession, workspace: Workspace) -> Caller | None:
        """Whom a login with the session's key acts as, if it works now."""
        is_ours = session.metadata.controller_uid in (None, workspace.metadata.uid)
        if not is_ours or session.metadata.deletion_timestamp or session.spec.expires_at <= datetime.now(UTC):
            return None
        caller = self._issuers.find(workspace, session.spec.issuer)
        return caller if caller and "executor.run" in caller.permissions else None

    def port(self, workspace: Workspace) -> int | None:
        standing = self._view.executor_state(workspace)
        return standing.executor.status.ssh_port if standing.executor and standing.running else None

    async def _own(self, caller: Caller) -> list[SSHSession]:
        caller.require("executor.run")
        await self._reads.catch_up(caller.workspace_ref, self._sessions)
        return [each for each in self.alive(caller.workspace) if each.spec.issuer.identity == caller.identity]

    async def _await_door(self, caller: Caller) -> None:
        await self.host_key.get()
        try:
            async with self._sandboxes.holding(caller, needs_jail=True) as (container, _):
                await self._view.until(
                    caller.workspace_ref, lambda: self.port(caller.workspace), _PORT_SECONDS
                )
        except ApiError as error:
            if error.code != Code.SANDBOX_UNAVAILABLE:
                raise
            raise ApiError(Code.SSH_NOT_READY, error.message) from None
        if (port := self.port(caller.workspace)) is None:
            message = (
                "The executor has no SSH port: the range is used up, or the operator can't write its Service."
            )
            raise ApiError(Code.SSH_NOT_READY, message)
        if container.pod.metadata.uid not in self._knocked:
            await self._knock(port)
            self._knocked[container.pod.metadata.uid] = True

    async def _knock(self, port: int) -> None:
        """Nodes learn of a Service's new port a moment late, and a connection made before that hangs."""
        for _ in range(_KNOCKS):
            pause = asyncio.create_task(asyncio.sleep(_KNOCK_SECONDS))
            with contextlib.suppress(OSError):
                _, writer = await asyncio.wait_for(
                    asyncio.open_connection(self._service_host, port), _KNOCK_SECONDS
                )
                writer.close()
                pause.cancel()
                return
            await pause

    async def _store(self, caller: Caller, spec: SSHSessionSpec) -> SSHSession:
        """Registering one's own key again renews its session."""
        (namespace, workspace) = caller.workspace_ref
        metadata = caller.workspace.child_metadata(name := ssh_session.name_for(workspace, spec.public_key))
        manifest = {"metadata": metadata, "spec": spec.manifest()}

        async def swap(old: SSHSession | None) -> Manifest:
            if old and old.spec.issuer != spec.issuer and self.holder(old, caller.workspace):
                raise ApiError(
                    Code.ALREADY_EXISTS, "Another credential of this workspace has registered that key."
                )
            if old is None and len(self._sessions.grouped(namespace, workspace)) >= SESSIONS:
                raise ApiError(
                    Code.TOO_MANY_SSH_SESSIONS, f"A workspace may have {SESSIONS} SSH sessions. End one."
                )
            return await put(self._cluster, kinds.SESSION, old.metadata if old else None, manifest)

        async def reread() -> SSHSession | None:
            await self._reads.catch_up(caller.workspace_ref, self._sessions)
            return self._sessions.get(namespace, name)

        try:
            seen = self._sessions.get(namespace, name)
            stored = await compare_and_swap(seen, swap, reread, attempts=_ATTEMPTS)
        except ContendedError:
            raise ApiError(Code.CLUSTER_UNREACHABLE, "The key's session kept changing. Try again.") from None
        await self._writes.await_write(caller.workspace_ref, self._sessions, stored)
        return SSHSession.model_validate(stored)

    async def _describe(self, session: SSHSession, workspace: Workspace) -> SSHAccess:
        host, port = self._values.public_host or self._service_host, self.port(workspace)
        pattern = host if port == 22 else f"[{host}]:{port}"
        shared_user = f"{workspace.metadata.namespace}.{workspace.metadata.name}"
        return SSHAccess(
            session_id=session.metadata.name,
            host=host,
            port=port,
            user=shared_user if self._values.one_port else "root",
            host_key_line=f"{pattern} {one_line(await self.host_key.get())}" if port else None,
            public_key=session.spec.public_key,
            fingerprint=public_keys.fingerprint(session.spec.public_key),
            expires_at=session.spec.expires_at,
        )
