"""Checks a password against its hash, and limits guesses. Keys never come this way, so none is locked out."""

import asyncio
import hmac
import math
import secrets
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cachetools import LRUCache

from execbay_api.auth.attempts import Attempts
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.passwords import Hash
from execbay_kube import logs

_QUEUED_CHECKS = 16
_REMEMBERED = 10_000

_OWN_GUESSES = "Too many wrong passwords came from your address."
_OTHERS_GUESSES = "Too many wrong passwords have been tried here, so yours was not checked."
_BUSY = "Many passwords are being checked, so yours was not."


class Lock(NamedTuple):
    """One password: the workspace or the account that it opens, and its name in the audit trail."""

    place: WorkspaceRef
    holder: str


class PasswordChecks:
    def __init__(self) -> None:
        self._by_client = Attempts(burst=10, interval=6)
        self._by_lock = Attempts(burst=60, interval=2)
        # scrypt takes a core and 32 MiB, and one thread leaves the rest to commands.
        self._thread = ThreadPoolExecutor(1)
        self._salt = secrets.token_bytes(32)
        self._checks: dict[bytes, asyncio.Task[bool]] = {}
        # Every Basic request repeats the password, so a client's right one is hashed only once.
        self._proven: LRUCache[bytes, bool] = LRUCache(_REMEMBERED)

    async def prove(
        self,
        lock: Lock,
        password: str,
        client: str,
        look_up: Callable[[], Hash | None],
        catch_up: Callable[[], Awaitable[None]] | None = None,
    ) -> Hash | None:
        """The hash that the password matches, if it does."""
        # Before anything else: an answer from memory would otherwise let a blocked client guess on.
        _refuse_for(self._by_client.wait((lock, client), time.monotonic()), _OWN_GUESSES)
        if catch_up and look_up() is None:
            await catch_up()
        if await self._check(lock, stored := look_up(), password, client):
            return stored
        if (rotated := look_up()) not in (None, stored) and await self._check(
            lock, rotated, password, client
        ):
            return rotated
        return None

    async def hash(self, password: str) -> Hash:
        return await asyncio.get_running_loop().run_in_executor(self._thread, Hash.of, password)

    async def matches(self, stored: Hash, password: str) -> bool:
        """Counts as no guess, so it is only for those who may change that password."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, stored.matches, password)

    async def _check(self, lock: Lock, stored: Hash | None, password: str, client: str) -> bool:
        proof = hmac.digest(self._salt, f"{lock}\n{stored}\n{client}\n{password}".encode(), "sha256")
        if self._proven.get(proof):
            return True
        if proof not in self._checks:
            self._admit(lock, client)
            if stored is None:
                return False
            self._checks[proof] = asyncio.create_task(self._derive(lock, stored, password, client, proof))
        return await asyncio.shield(self._checks[proof])

    def _admit(self, lock: Lock, client: str) -> None:
        """Counts the attempt as wrong until it is known to be right, so guesses can't outrun the limit."""
        now = time.monotonic()
        _refuse_for(self._by_client.wait((lock, client), now), _OWN_GUESSES)
        self._by_client.charge((lock, client), now)
        _refuse_for(self._by_lock.wait(lock, now), _OTHERS_GUESSES)
        _refuse_for(len(self._checks) >= _QUEUED_CHECKS, _BUSY)
        self._by_lock.charge(lock, now)

    async def _derive(self, lock: Lock, stored: Hash, password: str, client: str, proof: bytes) -> bool:
        try:
            matches = await self.matches(stored, password)
        finally:
            del self._checks[proof]
        result = "ok" if matches else "unauthorized"
        logs.audit("password.login", lock.holder, "/".join(lock.place), result, client=client)
        if matches:
            self._by_client.refund((lock, client))
            self._by_lock.refund(lock)
            self._proven[proof] = True
        return matches


def _refuse_for(seconds: float, cause: str) -> None:
    if seconds > 0:
        whole = math.ceil(seconds)
        message = f"{cause} Try again in {whole} second{'s' * (whole > 1)}."
        raise ApiError(Code.TOO_MANY_ATTEMPTS, message, {"Retry-After": str(whole)})
