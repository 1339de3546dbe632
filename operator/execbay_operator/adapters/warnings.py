"""Why a claim is not bound, or a pod's volume not mounted, shows only in its Events.

They are watched, since the API server answers each search among Events by reading them all.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from cachetools import TTLCache

from execbay_crds.meta import Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Cause
from execbay_operator.core.workqueue import RESYNC_SECONDS, Key

_ASKERS = 100_000


class _Warning(NamedTuple):
    time: str
    subject_uid: str
    cause: Cause

    @classmethod
    def read(cls, event: Manifest) -> Self:
        time = event.get("lastTimestamp") or event.get("eventTime") or ""
        return cls(time, event["involvedObject"].get("uid", ""), Cause.model_validate(event))


class Warnings:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str], wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._askers: TTLCache[str, Key] = TTLCache(_ASKERS, RESYNC_SECONDS)
        self.cache = Cache(
            cluster,
            kinds.EVENT,
            namespaces,
            _Warning.read,
            self._changed,
            group_by=lambda warning: warning.subject_uid,
            field_selector="type=Warning,reason!=FailedScheduling",
        )

    def latest(self, subject: Metadata, asker: Key | None = None) -> Cause | None:
        """The workspace that asks is woken by the next one."""
        if asker:
            self._askers[subject.uid] = asker
        found = self.cache.grouped(subject.namespace, subject.uid)
        # A node is allowed to read a claim a moment after it gets the pod.
        lasting = [each for each in found if "no relationship found" not in each.cause.message]
        return max(lasting, key=lambda each: each.time).cause if lasting else None

    def _changed(self, warning: _Warning) -> None:
        if asker := self._askers.pop(warning.subject_uid, None):
            self._wake(asker)
