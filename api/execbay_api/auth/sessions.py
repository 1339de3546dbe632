"""The record of each signed-in browser. Every replica watches them, so a page costs Kubernetes nothing."""

import asyncio
import contextlib
import hashlib
import time
from datetime import UTC, datetime
from typing import NamedTuple

from execbay_api.auth.attempts import Attempts
from execbay_api.auth.principal import unauthorized
from execbay_api.cluster.caches import WATCH_SECONDS, watched_until
from execbay_api.cluster.shared_reads import SharedReads
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds.console_session import Claims, ConsoleSession, ConsoleSessionSpec, ProvenPassword
from execbay_kube import kinds
from execbay_kube.cache import STALE_SECONDS, Cache
from execbay_kube.cluster import Cluster, KubeError

LIFETIME_SECONDS = 12 * 3600
# Past a bound the oldest session ends, so nobody is ever locked out.
PER_CREDENTIAL = 50
PER_NAMESPACE = 1000
OF_PEOPLE = 5000

_SWEEP_SECONDS = 600


class Browser(NamedTuple):
    client: str
    user_agent: str


class Sessions:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._records = Cache(cluster, kinds.CONSOLE_SESSION, [namespace], ConsoleSession.model_validate)
        self._reads = SharedReads()
        self._openings = Attempts(burst=60, interval=1)

    async def run(self) -> None:
        await asyncio.gather(self._records.run(), self._sweep())

    def find(self, session_id: str) -> ConsoleSession | None:
        """Also one that has ended. A sign-out may have been missed, so a stale watch answers nothing."""
        if not self._records.is_fresh(self._namespace):
            raise _unreachable()
        return self._records.get(self._namespace, session_id)

    def is_open(self, session_id: str) -> bool:
        return (session := self.find(session_id)) is not None and _is_alive(session)

    def require(self, session_id: str) -> ConsoleSession:
        if (session := self.find(session_id)) is None or not _is_alive(session):
            raise ended()
        return session

    def alive(self) -> list[ConsoleSession]:
        """The newest first."""
        found = filter(_is_alive, self._records.values())
        return sorted(found, key=lambda each: int(each.metadata.resource_version), reverse=True)

    async def catch_up(self, cookie: str) -> None:
        """Another replica may have only just made the record. Only a young cookie is worth a read."""
        session_id, age = id_of(cookie), time.time() + LIFETIME_SECONDS - expiry_of(cookie)
        await watched_until(lambda: self._records.is_fresh(self._namespace))
        if self.find(session_id) or abs(age) > STALE_SECONDS:
            return

        async def read() -> bool:
            with contextlib.suppress(KubeError, TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    live = await self._cluster.get(kinds.CONSOLE_SESSION, self._namespace, session_id)
                return live is None or await watched_until(lambda: self._records.has_reached(live))
            return False

        if not await self._reads.join(session_id, read):
            raise _unreachable()

    async def open(self, cookie: str, who: str, proof: Claims | ProvenPassword, browser: Browser) -> None:
        spec = ConsoleSessionSpec(
            who=who,
            claims=proof if isinstance(proof, Claims) else None,
            password=proof if isinstance(proof, ProvenPassword) else None,
            client=browser.client[:64],
            browser=browser.user_agent[:256],
            expires_at=datetime.fromtimestamp(expiry_of(cookie), UTC),
        )
        if self._openings.wait(_credential(spec), now := time.monotonic()):
            raise ApiError(Code.RATE_LIMITED, "You have signed in very often. Wait a moment, and try again.")
        self._openings.charge(_credential(spec), now)
        await self._create(cookie, spec)
        for session in beyond_bounds(self.alive(), spec):
            await self._cluster.delete(kinds.CONSOLE_SESSION, session.metadata)

    async def end(self, session_id: str) -> None:
        if session := self.find(session_id):
            await self._cluster.delete(kinds.CONSOLE_SESSION, session.metadata)
            await watched_until(lambda: not self.find(session_id))

    async def end_unrecorded(self, cookie: str, who: str) -> None:
        expires_at = datetime.fromtimestamp(expiry_of(cookie), UTC)
        try:
            await self._create(cookie, ConsoleSessionSpec(who=who, expires_at=expires_at, signed_out=True))
        except KubeError as error:
            if error.status != 409:
                raise

    async def _create(self, cookie: str, spec: ConsoleSessionSpec) -> None:
        metadata = {"namespace": self._namespace, "name": id_of(cookie)}
        manifest = {"metadata": metadata, "spec": spec.manifest()}
        created = await self._cluster.create(kinds.CONSOLE_SESSION, manifest)
        await watched_until(lambda: self._records.has_reached(created))

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with contextlib.suppress(KubeError):
                for session in self._records.values():
                    if session.spec.expires_at <= datetime.now(UTC):
                        await self._cluster.delete(kinds.CONSOLE_SESSION, session.metadata)


def beyond_bounds(newest_first: list[ConsoleSession], opened: ConsoleSessionSpec) -> list[ConsoleSession]:
    """Which sessions give way to a new one. One namespace's passwords never displace another's."""
    peers = [each for each in newest_first if _namespace_of(each.spec) == _namespace_of(opened)]
    own = [each for each in peers if _credential(each.spec) == _credential(opened)]
    surplus = own[PER_CREDENTIAL:]
    staying = [each for each in peers if not any(each is other for other in surplus)]
    return surplus + staying[PER_NAMESPACE if opened.password else OF_PEOPLE :]


def id_of(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()[:40]


def expiry_of(cookie: str) -> int:
    """Every cookie begins with it. 0 for one that is not ours."""
    given = cookie.partition(".")[0]
    return int(given) if given.isascii() and given.isdigit() and len(given) < 12 else 0


def new_expiry() -> int:
    return int(time.time()) + LIFETIME_SECONDS


def ended() -> ApiError:
    return unauthorized("Your session has ended. Sign in again.")


def _is_alive(session: ConsoleSession) -> bool:
    return not session.spec.signed_out and session.spec.expires_at > datetime.now(UTC)


def _credential(spec: ConsoleSessionSpec) -> str:
    return spec.password.identity if spec.password else spec.who


def _namespace_of(spec: ConsoleSessionSpec) -> str | None:
    return spec.password.namespace if spec.password else None


def _unreachable() -> ApiError:
    return ApiError(Code.CLUSTER_UNREACHABLE, "Kubernetes could not be asked about your session. Try again.")
