"""A pod's supervisors answer up to a second before the kubelet reports their containers. Pure."""

from dataclasses import replace

from execbay_operator.core.settings import Settings
from execbay_operator.decisions.network import Network
from execbay_operator.model.observed import Observed


def with_answer(seen: Observed, has_answered: bool, settings: Settings) -> Observed:
    """Takes the pod's containers as running if they have answered, to this operator or to the last."""
    pod, executor = seen.pod, seen.executor
    if not (pod and executor and pod.is_unreported):
        return seen
    has_served = executor.status.pod_name == pod.metadata.name and executor.status.holds("Running")
    if not (has_served or (has_answered and not _needs_report(seen, settings))):
        return seen
    return replace(seen, pods=[each.as_running() if each is pod else each for each in seen.pods])


def _needs_report(seen: Observed, settings: Settings) -> bool:
    """Only the report has the pod's address, and its image's digest."""
    spec = seen.workspace.spec
    is_known_by_address = Network(seen, settings).is_proxied or spec.credentials or spec.egress.fixed_ip
    return bool(is_known_by_address or spec.storage.keep_system or seen.held_image or seen.is_restoring)
