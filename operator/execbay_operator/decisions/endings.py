"""Why a pod ended, where no stop was the cause. Pure."""

from collections.abc import Iterator

from execbay_crds.executor import EVICTED, RESTARTED, EndedPod
from execbay_kube import kinds
from execbay_kube.pods import Pod
from execbay_operator.decisions.events import event
from execbay_operator.model.actions import Action, Record
from execbay_operator.model.observed import Observed

_KEPT = 4
_MESSAGE_CHARACTERS = 600


def record(seen: Observed) -> Iterator[Action]:
    """Comes before the pod's deletion, so that whoever finds it gone finds the cause too."""
    if (executor := seen.executor) is None:
        return
    news = [
        ending
        for pod in seen.pods
        if pod.metadata.controller_uid == executor.metadata.uid
        and executor.status.ending_of(pod.metadata.uid) is None
        and (ending := _ending(pod, seen))
    ]
    if news:
        status = executor.status.model_copy(
            update={"ended_pods": [*executor.status.ended_pods, *news][-_KEPT:]}
        )
        events = [
            event(
                seen.workspace,
                "Warning" if each.reason == EVICTED else "Normal",
                each.reason,
                each.message,
                seen.now,
            )
            for each in news
        ]
        yield Record(kinds.EXECUTOR, executor.metadata, status.manifest(), events)


def _ending(pod: Pod, seen: Observed) -> EndedPod | None:
    uid = pod.metadata.uid
    if pod.node_lost_at and pod.metadata.deletion_timestamp:
        message = f"The pod was given up, since its node {pod.node_name} had stopped answering."
        return EndedPod(uid=uid, reason=EVICTED, message=message)
    if cause := pod.eviction:
        message = f"Kubernetes evicted the pod: {cause.message.strip() or cause.reason}"
        return EndedPod(uid=uid, reason=EVICTED, message=message[:_MESSAGE_CHARACTERS])
    if uid == seen.restart_uid:
        return EndedPod(uid=uid, reason=RESTARTED, message="The container was restarted on request.")
    return None
