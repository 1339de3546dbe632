"""The warm pods that can be taken. One operator acts at a time, so each is given out only once."""

import time
from typing import NamedTuple

from execbay_crds.pool import WARM_LABEL, WorkspacePool
from execbay_kube.pods import Pod
from execbay_operator.core.workqueue import Key
from execbay_operator.model.claims import Claim

# Longer than any handover takes. What is left of one after that is cleared away.
HANDOVER_SECONDS = 20
# About as long as one takes.
HANDOVER_FIRST_SECONDS = 0.1
# Starting a pod takes much of a node's processor, so a refill waits this long after the last handover.
REFILL_AFTER_SECONDS = 0.5
# A pool that is running low waits no longer than this after the first.
_RUSH_SECONDS = 2


class WarmPod(NamedTuple):
    pod: Pod
    files: Claim
    # A pod without jails has none.
    work: Claim | None

    @property
    def claims(self) -> list[Claim]:
        return [] if self.pod.is_ephemeral else [self.files, *([self.work] if self.work else [])]

    @property
    def slot(self) -> str:
        return self.pod.metadata.labels[WARM_LABEL]


class WarmPods:
    def __init__(self) -> None:
        self._stock: dict[Key, tuple[WorkspacePool, list[WarmPod]]] = {}
        self._given_at: dict[str, float] = {}
        self._asked_at: dict[Key, float] = {}
        self._rush_began_at: dict[Key, float] = {}

    def pool(self, key: Key) -> WorkspacePool | None:
        return self._stock[key][0] if key in self._stock else None

    def stock(self, key: Key, pool: WorkspacePool, ready: list[WarmPod]) -> None:
        self._stock[key] = (pool, [warm for warm in ready if warm.slot not in self._given_at])

    def clear(self, key: Key) -> None:
        self._stock.pop(key, None)
        self._asked_at.pop(key, None)
        self._rush_began_at.pop(key, None)

    def take(self, key: Key) -> WarmPod | None:
        if key not in self._stock or not (ready := self._stock[key][1]):
            return None
        if self.calm_for(key) >= REFILL_AFTER_SECONDS:
            self._rush_began_at[key] = time.monotonic()
        now = time.monotonic()
        # Handovers that come at once are served in turn, so the last is noted at about its turn.
        turn = self._asked_at.get(key, 0) + HANDOVER_FIRST_SECONDS
        self._asked_at[key] = max(now, min(turn, self._rush_began_at[key] + _RUSH_SECONDS))
        self._given_at = {slot: at for slot, at in self._given_at.items() if now - at < 10 * HANDOVER_SECONDS}
        self._given_at[(warm := ready.pop(0)).slot] = now
        return warm

    def calm_for(self, key: Key) -> float:
        return time.monotonic() - self._asked_at.get(key, 0)

    def may_refill(self, key: Key, is_low: bool) -> bool:
        is_long_rush = time.monotonic() - self._rush_began_at.get(key, 0) >= _RUSH_SECONDS
        return self.calm_for(key) >= REFILL_AFTER_SECONDS or (is_low and is_long_rush)

    def given_since(self, slot: str) -> float | None:
        return time.monotonic() - self._given_at[slot] if slot in self._given_at else None
