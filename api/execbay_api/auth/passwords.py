"""From a password to its Principal. Keys never come this way, so no limit here can lock them out."""

import asyncio
import hmac
import math
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from execbay_api.auth.attempts import Attempts
from execbay_api.auth.principal import Principal, only_in, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import passwords
from execbay_crds.passwords import Hash, Role
from execbay_crds.workspace import Permission
from execbay_kube import logs
from execbay_kube.credentials import PASSWORD_HOLDERS

PERMISSIONS: dict[Role, list[Permission]] = {"agent": ["exec", "files", "links"], "owner": []}
_WRONG = "The password is wrong, or none is set. The owner sets it with `execbay password{}`."

_QUEUED_CHECKS = 16
_REMEMBERED = 10_000


class Passwords:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads
        self._by_client = Attempts(burst=10, interval=6)
        self._by_workspace = Attempts(burst=60, interval=2)
        # scrypt takes a core and 32 MiB, and one thread leaves the rest to commands.
        self._thread = ThreadPoolExecutor(1)
        self._salt = secrets.token_bytes(32)
        self._checks: dict[bytes, asyncio.Task[bool]] = {}
        # Every Basic request repeats the password, so a client's right one is hashed only once.
        self._proven: LRUCache[bytes, bool] = LRUCache(_REMEMBERED)

    async def authenticate(
        self, workspace_ref: WorkspaceRef, role: Role, password: str, client: str
    ) -> Principal:
        # Before anything else: an answer from memory would otherwise let a blocked client guess on.
        _refuse_for(self._by_client.wait((workspace_ref, role, client), time.monotonic()))
        stored = self._hash(workspace_ref, role) or await self._catch_up(workspace_ref, role)
        matches = await self._check(workspace_ref, role, stored, password, client)
        if not matches and (rotated := self._hash(workspace_ref, role)) not in (None, stored):
            matches = await self._check(workspace_ref, role, rotated, password, client)
            stored = rotated
        if not (matches and stored):
            raise unauthorized(_WRONG.format(" --owner" if role == "owner" else ""))
        return self.principal(workspace_ref, role, stored)

    def principal(self, workspace_ref: WorkspaceRef, role: Role, proven: Hash) -> Principal:
        workspace = self._view.workspace(workspace_ref)
        if workspace is None or self._hash(workspace_ref, role) != proven:
            raise unauthorized("The password has been changed.")
        holder = PASSWORD_HOLDERS[role]
        identity = self._view.credentials(workspace).identity(holder, proven)
        reach = only_in(workspace, PERMISSIONS[role])
        return Principal(
            holder, identity, workspace_ref, reach, lambda: self.principal(workspace_ref, role, proven)
        )

    def _hash(self, workspace_ref: WorkspaceRef, role: Role) -> Hash | None:
        workspace = self._view.workspace(workspace_ref)
        return self._view.credentials(workspace).password_hash(role) if workspace else None

    async def _catch_up(self, workspace_ref: WorkspaceRef, role: Role) -> Hash | None:
        if workspace := self._view.workspace(workspace_ref):
            name = passwords.secret_name(workspace)
            await self._reads.confirm_miss(
                workspace_ref, self._view.workspaces, self._view.password_secrets, name=name
            )
        return self._hash(workspace_ref, role)

    async def _check(
        self, workspace_ref: WorkspaceRef, role: Role, stored: Hash | None, password: str, client: str
    ) -> bool:
        proof = hmac.digest(self._salt, f"{workspace_ref}\n{stored}\n{client}\n{password}".encode(), "sha256")
        if self._proven.get(proof):
            return True
        if proof not in self._checks:
            self._admit(workspace_ref, role, client)
            if stored is None:
                return False
            self._checks[proof] = asyncio.create_task(
                self._derive(workspace_ref, role, stored, password, client, proof)
            )
        return await asyncio.shield(self._checks[proof])

    def _admit(self, workspace_ref: WorkspaceRef, role: Role, client: str) -> None:
        """Counts the attempt as wrong until it is known to be right, so guesses can't outrun the limit."""
        now = time.monotonic()
        _refuse_for(self._by_client.wait((workspace_ref, role, client), now))
        self._by_client.charge((workspace_ref, role, client), now)
        _refuse_for(
            max(self._by_workspace.wait((workspace_ref, role), now), len(self._checks) >= _QUEUED_CHECKS)
        )
        self._by_workspace.charge((workspace_ref, role), now)

    async def _derive(
        self, workspace_ref: WorkspaceRef, role: Role, stored: Hash, password: str, client: str, proof: bytes
    ) -> bool:
        try:
            matches = await asyncio.get_running_loop().run_in_executor(self._thread, stored.matches, password)
        finally:
            del self._checks[proof]
        result = "ok" if matches else "unauthorized"
        logs.audit("password.login", PASSWORD_HOLDERS[role], "/".join(workspace_ref), result, client=client)
        if matches:
            self._by_client.refund((workspace_ref, role, client))
            self._by_workspace.refund((workspace_ref, role))
            self._proven[proof] = True
        return matches


def _refuse_for(seconds: float) -> None:
    if seconds > 0:
        whole = math.ceil(seconds)
        message = f"Too many wrong passwords. Try again in {whole} seconds, or use an API key."
        raise ApiError(Code.TOO_MANY_ATTEMPTS, message, {"Retry-After": str(whole)})
