"""The Events that tell of a change in a Workspace."""

from datetime import datetime

from execbay_crds.meta import API_VERSION, Manifest, rfc3339
from execbay_crds.reasons import Reason
from execbay_crds.system import SAVED_CONDITION
from execbay_crds.workspace import Workspace, WorkspaceStatus

_ROUTINE = (
    Reason.STARTING,
    Reason.CONNECTING,
    Reason.VOLUME_PENDING,
    Reason.STOPPING,
    Reason.APPLYING_SYSTEM,
    Reason.SETTING_UP,
    Reason.WAITING_FOR_OLD_POD,
    Reason.WAITING_FOR_ISOLATION,
)


def event_for(workspace: Workspace, after: WorkspaceStatus, now: datetime) -> Manifest | None:
    """An Event for each new reason, but none for the routine steps of a start or a stop."""
    old, new = workspace.status.condition("Ready"), after.condition("Ready")
    if new is None or new.reason in _ROUTINE or (old and old.reason == new.reason):
        return None
    return event(workspace, "Normal" if new.status == "True" else "Warning", new.reason, new.message, now)


def failed_save(workspace: Workspace, after: WorkspaceStatus, now: datetime) -> Manifest | None:
    """The workspace stays Ready, so nothing else would draw anyone's eye."""
    old, new = workspace.status.condition(SAVED_CONDITION), after.condition(SAVED_CONDITION)
    if new is None or new.status == "True" or (old and old.reason == new.reason):
        return None
    return event(workspace, "Warning", new.reason, new.message, now)


def event(workspace: Workspace, severity: str, reason: str, message: str, now: datetime) -> Manifest:
    metadata = workspace.metadata
    return {
        "metadata": {"generateName": f"{metadata.name}-", "namespace": metadata.namespace},
        "involvedObject": {
            "apiVersion": API_VERSION,
            "kind": "Workspace",
            "namespace": metadata.namespace,
            "name": metadata.name,
            "uid": metadata.uid,
        },
        "type": severity,
        "reason": reason,
        "message": message,
        "source": {"component": "execbay-operator"},
        "firstTimestamp": rfc3339(now),
        "lastTimestamp": rfc3339(now),
        "count": 1,
    }
