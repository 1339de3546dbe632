"""Keeps a workspace on the image that its system's changes were made on, until a reset. Pure.

The volume has the changes, and its claim names their image, so both outlive the Workspace together.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from execbay_crds.quantity import amount
from execbay_crds.system import (
    FOLLOWED_RESTORE_ANNOTATION,
    RESET_ANNOTATION,
    RESTORE_IMAGE_ANNOTATION,
    SAVE_FAILED,
    SAVED_CONDITION,
    SYSTEM_IMAGE_ANNOTATION,
    SystemStatus,
)
from execbay_executor.protocol.calls.shell import SystemSettings
from execbay_executor.protocol.image import is_same_image, name_of
from execbay_kube import kinds
from execbay_kube.pods import Pod
from execbay_operator.core.conditions import Verdict
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS
from execbay_operator.model.actions import Action, Patch
from execbay_operator.model.observed import Observed
from execbay_operator.model.reports import SystemReport

_SOONEST_LOOK_SECONDS = 10


def is_kept(seen: Observed) -> bool:
    """Nothing is saved before the claim says on which image."""
    return seen.workspace.spec.storage.keep_system and seen.held_image is not None and not seen.is_ephemeral


def settings_for(seen: Observed, pod: Pod) -> SystemSettings:
    return SystemSettings(
        image=seen.held_image or pod.image,
        keep=is_kept(seen),
        max_bytes=int(amount(seen.workspace.spec.resources.limits.ephemeral_storage)),
        reset=seen.pending_reset,
    )


def hold(seen: Observed, settings: Settings) -> Iterator[Action]:
    claim = seen.claim
    if claim is None or claim.is_unfilled or claim.is_going or seen.is_ephemeral:
        return
    if not (reset := seen.pending_reset):
        notes = {SYSTEM_IMAGE_ANNOTATION: _image_to_hold(seen, settings)}
    elif seen.system and seen.system.reset == reset:
        notes = {SYSTEM_IMAGE_ANNOTATION: None, RESET_ANNOTATION: reset}
    else:
        return
    if seen.unfollowed_restore:
        notes[FOLLOWED_RESTORE_ANNOTATION] = seen.unfollowed_restore
    if any(claim.metadata.annotations.get(name) != note for name, note in notes.items()):
        yield Patch(kinds.CLAIM, claim.metadata, {"metadata": {"annotations": notes}})


def _image_to_hold(seen: Observed, settings: Settings) -> str | None:
    held, pod, spec = seen.held_image, seen.pod, seen.workspace.spec
    notes = seen.executor.metadata.annotations if seen.executor else {}
    said = seen.system.image if seen.system and not seen.is_restoring else None
    # The volume knows best, as after a restore whose end nobody saw. But an agent must not pick an image.
    is_believed = said in (notes.get(RESTORE_IMAGE_ANNOTATION), spec.image or settings.workspace_image)
    if said and is_believed and not (held and is_same_image(said, held)):
        return said
    if spec.storage.keep_system and pod and pod.serving and held in (None, name_of(pod.image)):
        return pod.image
    return held


def must_be_replaced(pod: Pod, seen: Observed) -> bool:
    """A reset needs a container in which nothing has run, and saved changes need their image."""
    notes, held = pod.metadata.annotations, seen.held_image
    if pod.files_only:
        return False
    if seen.pending_reset:
        return notes.get(RESET_ANNOTATION) != seen.pending_reset
    # An admission webhook may have renamed the image that the pod was made for.
    return not (held is None or held == notes.get(SYSTEM_IMAGE_ANNOTATION) or is_same_image(held, pod.image))


def status(seen: Observed, report: SystemReport | None, settings: Settings) -> SystemStatus | None:
    if (held := seen.held_image) is None:
        return None
    asked, before = seen.workspace.spec.image or settings.workspace_image, seen.workspace.status.system
    saved_at, size = (before.saved_at, before.bytes) if before and before.image == held else (None, None)
    if report and report.is_known:
        saved_at = datetime.fromtimestamp(int(report.saved_at), UTC) if report.saved_at else None
        size = report.bytes
    newer = None if is_same_image(asked, held) else asked
    return SystemStatus(image=held, newer_image=newer, saved_at=saved_at, bytes=size)


def verdicts(seen: Observed, report: SystemReport | None) -> list[Verdict]:
    """While no supervisor tells, the last word stands."""
    if not is_kept(seen):
        return []
    if report is None or seen.files_pod:
        old = seen.workspace.status.condition(SAVED_CONDITION)
        return [(old.type, old.status == "True", old.reason, old.message)] if old else []
    if not report.is_known:
        return [(SAVED_CONDITION, False, "RestartRequired", "The pod's supervisor is too old. Restart it.")]
    if report.failure:
        return [(SAVED_CONDITION, False, SAVE_FAILED, report.failure)]
    return [(SAVED_CONDITION, True, "Saved", "Changes to the system are saved as they are made.")]


def seconds_to_next_look(seen: Observed, report: SystemReport | None) -> float:
    """No event tells of a save. The longer a system has not changed, the less often it is asked about."""
    run = seen.pod.shell.state.running if seen.pod else None
    if not (run and is_kept(seen)):
        return RESYNC_SECONDS
    changed_at = max((run.started_at or seen.now).timestamp(), report.saved_at or 0 if report else 0)
    return max(_SOONEST_LOOK_SECONDS, (seen.now.timestamp() - changed_at) / 4)
