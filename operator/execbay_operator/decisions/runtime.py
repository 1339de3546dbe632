"""Whether the next pod can do without the init container that installs the runtime. Pure.

The Executor's status has a receipt for what that container did to the two volumes. Whatever is in doubt,
such as another release, another claim or a copy that does not run, costs one start with that container.
"""

from collections.abc import Iterator

from execbay_kube import kinds
from execbay_kube.pods import Container, Pod
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import fingerprint
from execbay_operator.manifests.runtime import copy_name
from execbay_operator.model.actions import Action, Record
from execbay_operator.model.observed import Observed

# A supervisor that was killed, or told to stop, says nothing about its files.
_BY_A_SIGNAL = (137, 143)


def is_kept(seen: Observed, settings: Settings) -> bool:
    return (noted := _noted(seen)) is not None and noted == _receipt(seen, copy_name(settings))


def withdraw(seen: Observed) -> Iterator[Action]:
    """Comes before a pod that will replace the copy."""
    if seen.executor and _noted(seen):
        status = seen.executor.status.model_copy(update={"kept_runtime": None})
        yield Record(kinds.EXECUTOR, seen.executor.metadata, status.manifest(), [])


def receipt(seen: Observed) -> str | None:
    """For the status."""
    if (pod := seen.pod) is None:
        return _noted(seen)
    if pod.installs_runtime:
        mounted = [each.metadata.name if each else None for each in (seen.claim, seen.work_claim)]
        return _receipt(seen, pod.left_runtime) if mounted == [pod.claim_name, pod.work_claim_name] else None
    return None if is_in_doubt(pod) or (pod.sandbox and _has_crashed(pod.sandbox)) else _noted(seen)


def is_in_doubt(pod: Pod) -> bool:
    """Whether the copy may be why commands can't run."""
    runs_copy = not (pod.files_only or pod.installs_runtime)
    return runs_copy and (_has_crashed(pod.installer) or _has_crashed(pod.shell))


def has_failed(pod: Pod, seen: Observed) -> bool:
    """Only once the receipt is gone, so that the next pod is not made in the same way."""
    return is_in_doubt(pod) and not _noted(seen)


def _noted(seen: Observed) -> str | None:
    return seen.executor.status.kept_runtime if seen.executor else None


def _receipt(seen: Observed, name: str | None) -> str | None:
    claim, work = seen.claim, seen.work_claim
    return fingerprint(name, claim.metadata.uid, work and work.metadata.uid) if name and claim else None


def _has_crashed(container: Container) -> bool:
    ending = container.ending
    return bool(ending and ending.reason in ("Error", "StartError") and ending.exit_code not in _BY_A_SIGNAL)
