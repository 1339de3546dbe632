"""Knocks on a pod that is starting, and wakes its workspace's pass as soon as there is something to do.

The kubelet looks at its containers once a second, and no event tells of a policy that has come into force.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable

from cachetools import TTLCache

from execbay_executor.protocol.errors import StreamError
from execbay_executor.system.tasks import first_of, in_background
from execbay_kube.cluster import KubeError
from execbay_kube.pods import SANDBOX, SHELL, Pod
from execbay_kube.streams import Streams
from execbay_operator.adapters import supervisor
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import Key
from execbay_operator.model.reports import Isolation

# Each knock is an exec request. Other pods, and slower ones, are left to the kubelet's report.
_PODS_AT_ONCE = 8
_PATIENCE_SECONDS = 20
_PAUSE_SECONDS = 0.1
_POLICY_SECONDS = 3
_POD_IS_GONE = 404
_REMEMBERED_PODS, _REMEMBERED_SECONDS = 1024, 600


class Knocking:
    def __init__(self, streams: Streams, settings: Settings, wake: Callable[[Key], None]) -> None:
        self._streams = streams
        self._settings = settings
        self._wake = wake
        self._knocks: dict[str, asyncio.Task[None]] = {}
        # By UID, for each pod that has had its turn.
        self._answered: TTLCache[str, bool] = TTLCache(_REMEMBERED_PODS, _REMEMBERED_SECONDS)

    def has_answered(self, pod: Pod | None) -> bool:
        return pod is not None and self._answered.get(pod.metadata.uid, False)

    def will_wake(self, pod: Pod | None) -> bool:
        return pod is not None and pod.metadata.uid in self._knocks

    def follow(self, key: Key, pod: Pod) -> None:
        uid = pod.metadata.uid
        if uid in self._knocks and not (pod.is_unreported or pod.serving):
            self._knocks[uid].cancel()
        # Where any result of the probe will do, an early one would let commands run before a late policy.
        is_due = pod.is_unreported and not self._settings.network.allow_unenforced
        if is_due and uid not in self._answered and len(self._knocks) < _PODS_AT_ONCE:
            self._answered[uid] = False
            self._knocks[uid] = in_background(self._knock(key, pod))
            self._knocks[uid].add_done_callback(lambda _: self._end(key, uid))

    def _end(self, key: Key, uid: str) -> None:
        self._knocks.pop(uid, None)
        self._wake(key)

    async def _knock(self, key: Key, pod: Pod) -> None:
        with contextlib.suppress(TimeoutError, KubeError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await asyncio.sleep(_PAUSE_SECONDS)
                await self._await_answer(pod, SHELL)
                await first_of(self._greet(key, pod), self._await_policy(pod), until=asyncio.ALL_COMPLETED)

    async def _greet(self, key: Key, pod: Pod) -> None:
        if pod.sandbox:
            await self._await_answer(pod, SANDBOX)
        self._answered[pod.metadata.uid] = True
        self._wake(key)

    async def _await_answer(self, pod: Pod, container: str) -> None:
        began = time.monotonic()
        while True:
            try:
                await self._streams.to(pod, container)
                return
            except StreamError as error:
                if isinstance(cause := error.__cause__, KubeError) and cause.status == _POD_IS_GONE:
                    raise cause from None
                await asyncio.sleep(max(_PAUSE_SECONDS, (time.monotonic() - began) / 8))

    async def _await_policy(self, pod: Pod) -> None:
        """A probe that gets through takes a moment, which paces this."""
        deadline = time.monotonic() + _POLICY_SECONDS
        while time.monotonic() < deadline:
            if await supervisor.isolation_of(self._streams, pod, self._settings) != Isolation.NOT_ENFORCED:
                return
