"""A boot is one life of a container. Its commands end with it. Pure."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from execbay_crds.executor import EVICTED, RESTART_ANNOTATION, Executor
from execbay_kube.pods import Ending, Pod

PATTERN = "[0-9a-f]{19}"
_BOOT_ID = re.compile(PATTERN)


class Loss(NamedTuple):
    error: str
    message: str


STOPPED = Loss("executor_stopped", "The executor was stopped, and its commands ended with it.")
REPLACED = Loss("pod_replaced", "The workspace's pod was replaced, and its commands ended with it.")
RESTARTED = Loss(
    "container_restarted", "The workspace's container restarted, and its commands ended with it."
)
OUT_OF_MEMORY = Loss("out_of_memory", "The workspace ran out of memory, and the kernel killed its container.")
RESTART_ASKED = Loss(
    "container_restarted", "POST /v1/restart replaced the container, and its commands ended with it."
)


class BootId(NamedTuple):
    pod: str
    started_ms: int

    @classmethod
    def of(cls, pod: Pod, started_ms: int) -> Self:
        return cls(pod.metadata.uid[:8], started_ms)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        return cls(text[:8], int(text[8:], 16)) if _BOOT_ID.fullmatch(text) else None

    def __str__(self) -> str:
        return f"{self.pod}{self.started_ms:011x}"

    def loss(self, pod: Pod | None, wanted: bool) -> Loss | None:
        """Why this boot is over, as far as its workspace's present pod shows."""
        if not wanted:
            return STOPPED
        if pod is None or pod.metadata.uid[:8] != self.pod or pod.finished or pod.metadata.deletion_timestamp:
            return REPLACED
        return None if pod.serving else self.container_loss(pod)

    def named_cause(self, executor: Executor, pod: Pod | None) -> Loss | None:
        """An eviction or a restart that ends this boot's pod, or has ended it."""
        for ended in executor.status.ended_pods:
            if ended.uid.startswith(self.pod):
                return Loss("evicted", _sentence(ended.message)) if ended.reason == EVICTED else RESTART_ASKED
        if pod and pod.eviction and pod.metadata.uid.startswith(self.pod):
            cause = pod.eviction.message.strip() or pod.eviction.reason
            return Loss("evicted", _sentence(f"Kubernetes evicted the pod: {cause}"))
        # The status that says so may reach us after the pod's end.
        is_asked = executor.metadata.annotations.get(RESTART_ANNOTATION, "").startswith(self.pod)
        return RESTART_ASKED if is_asked else None

    def container_loss(self, pod: Pod) -> Loss | None:
        ending = pod.shell.ending
        if ending is None or not self._began_before(ending.finished_at):
            return None
        return OUT_OF_MEMORY if ending.reason == "OOMKilled" and self._is(ending) else RESTARTED

    def _is(self, ending: Ending) -> bool:
        return ending.started_at is not None and ending.started_at <= self._started_at

    def _began_before(self, moment: datetime | None) -> bool:
        # Kubernetes cuts its times to whole seconds.
        return moment is not None and self._started_at < moment + timedelta(seconds=1)

    @property
    def _started_at(self) -> datetime:
        return datetime.fromtimestamp(self.started_ms / 1000, UTC)


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."
