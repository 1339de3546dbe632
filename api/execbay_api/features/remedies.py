"""Why a workspace is not running, and what its owner can do about it, in a person's words. Pure."""

from datetime import datetime
from typing import NamedTuple

from execbay_crds.executor import SUSPENDED_ANNOTATION
from execbay_crds.executor_state import ExecutorState
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace


class Explanation(NamedTuple):
    cause: str
    remedy: str
    # The operator's own words, which may quote Kubernetes or the container runtime.
    detail: str | None = None
    # When the cause ends by itself.
    until: datetime | None = None


_WAIT = "It goes on by itself."
_ADMINISTRATOR = "Pass the details on to whoever runs the cluster."
_MEND_THE_SPEC = "Correct the Workspace, or its template, as the details say."
_PLAN = ("Its plan does not let it run.", "Choose a plan that does, or ask whoever runs the cluster for one.")
_ACCOUNT = ("Its account does not admit it.", _MEND_THE_SPEC)
_STORAGE = ("Its storage is not as the Workspace asks.", _MEND_THE_SPEC)
_ADDRESS = ("It can't have its fixed address.", _ADMINISTRATOR)
_SNAPSHOT = ("The snapshot that it starts from can't be used.", "Delete it, and start from another snapshot.")
_FULL = "Stop or delete another of the account's workspaces, or have the account's limits raised."

_BY_REASON: dict[str, tuple[str, str]] = {
    Reason.STARTING: ("It is starting.", _WAIT),
    Reason.CONNECTING: ("Its container is up, and is being connected.", _WAIT),
    Reason.APPLYING_SYSTEM: ("Its saved system is being put back.", _WAIT),
    Reason.SETTING_UP: ("Its setup script is running.", _WAIT),
    Reason.RESTARTING: ("Its container has ended, and is starting again.", _WAIT),
    Reason.STOPPING: ("It is shutting down.", _WAIT),
    Reason.VOLUME_PENDING: ("It waits for its disk.", _WAIT),
    Reason.WAITING_FOR_OLD_POD: ("It waits for its last pod to let go of the disk.", _WAIT),
    Reason.WAITING_FOR_ISOLATION: ("It waits for its network rules to take effect.", _WAIT),
    Reason.WAITING_FOR_ADDRESS: ("It waits for its fixed address.", _WAIT),
    Reason.WAITING_FOR_SNAPSHOT: ("It waits for the snapshot that it starts from.", _WAIT),
    Reason.APPLYING_SNAPSHOT: ("The snapshot that it starts from is being copied in.", _WAIT),
    Reason.UNSCHEDULABLE: (
        "No node of the cluster can take it.",
        "Ask for less memory or fewer processors, or have a node added.",
    ),
    Reason.NO_EXECUTOR: (
        "Its plan has files and links, and runs no commands.",
        "Choose a plan with an executor.",
    ),
    Reason.UNKNOWN_PLAN: _PLAN,
    Reason.PLAN_NOT_ALLOWED: _PLAN,
    Reason.OVER_PLAN: ("It asks for more than its plan allows.", "Ask for less, or choose a larger plan."),
    Reason.LEDGER_UNREADABLE: ("The record of its running time is damaged.", _ADMINISTRATOR),
    Reason.ACCOUNT_MISSING: _ACCOUNT,
    Reason.ACCOUNT_REQUIRED: _ACCOUNT,
    Reason.TEMPLATE_MISSING: _ACCOUNT,
    Reason.OVER_TEMPLATE: ("It asks for more than its template allows.", _MEND_THE_SPEC),
    Reason.OVER_LIMIT: ("Its account is at a limit.", _FULL),
    Reason.RUNNING_LIMIT: ("Its account has as many workspaces running as it may.", _FULL),
    Reason.FILES_OF_ANOTHER: (
        "Files under its name belong to another account.",
        "Delete it, and make one with another name.",
    ),
    Reason.SETTING_REFUSED: ("One of its settings is not allowed here.", _MEND_THE_SPEC),
    Reason.MOUNT_REFUSED: ("One of its mounts can't be had.", _MEND_THE_SPEC),
    Reason.CONTAINER_FAILED: (
        "Its container can't start.",
        "Check that the image is for Linux, and for the processors of the cluster's nodes.",
    ),
    Reason.OUT_OF_MEMORY: (
        "Its container ran out of memory, and is starting again.",
        "If that happens often, raise resources.limits.memory.",
    ),
    Reason.NODE_LOST: ("The node that it ran on does not answer.", _ADMINISTRATOR),
    Reason.SYSTEM_NOT_APPLIED: (
        "Its saved system can't be put back.",
        "Restore a snapshot, or discard the saved system with POST /v1/reset.",
    ),
    Reason.SETUP_FAILED: (
        "Its setup script failed.",
        "Correct setup in the Workspace or its template. The files can be used meanwhile.",
    ),
    Reason.QUOTA_EXCEEDED: (
        "The namespace's quota has no room for it.",
        "Stop another workspace, or have the quota raised.",
    ),
    Reason.VOLUME_UNBOUND: ("The cluster has no disk for it.", _ADMINISTRATOR),
    Reason.VOLUME_LOST: ("Its disk no longer exists.", "Start a new workspace from a snapshot or a backup."),
    Reason.VOLUME_DELETED: ("Its disk has been deleted.", "Copy the files out before it stops."),
    Reason.VOLUME_RESIZE_REFUSED: _STORAGE,
    Reason.STORAGE_CLASS_DIFFERS: _STORAGE,
    Reason.STORAGE_KIND_DIFFERS: _STORAGE,
    Reason.SNAPSHOT_UNUSABLE: _SNAPSHOT,
    Reason.SNAPSHOT_NOT_APPLIED: _SNAPSHOT,
    Reason.NOT_ISOLATED: ("The cluster does not enforce its network rules.", _ADMINISTRATOR),
    Reason.NO_ADDRESS_LEFT: _ADDRESS,
    Reason.PROVIDER_MISSING: _ADDRESS,
    Reason.INVALID_SPEC: ("The Workspace has a mistake.", _MEND_THE_SPEC),
    Reason.RECONCILE_FAILED: ("Kubernetes did not take a change that it needs.", _ADMINISTRATOR),
}
_STOPS: dict[str, str] = {
    Reason.IDLE: "It was idle, and was stopped.",
    Reason.PLAN_CHANGED: "Its plan changed, which stopped it.",
}
_OFF = (Reason.STOPPED, Reason.SUSPENDED, Reason.BUDGET_USED, Reason.EXPIRED, *_STOPS)


def why_not_running(standing: ExecutorState) -> Explanation | None:
    workspace, obstacle = standing.workspace, standing.obstacle
    if standing.running:
        return None
    if workspace.expired(standing.now):
        return Explanation("Its time has run out.", "Give it a later end, or delete it.")
    if standing.suspension is not None:
        remedy = "Set spec.suspend to false." if workspace.spec.suspend else "Resume it to let it start."
        noted = standing.executor.metadata.annotations if standing.executor else {}
        said = noted.get(SUSPENDED_ANNOTATION, "").strip()
        given = f" The reason: {said}{'' if said.endswith(('.', '!', '?')) else '.'}" if said else ""
        return Explanation(f"It is suspended, so no call starts it.{given}", remedy)
    if obstacle and obstacle.ends_at:
        cause = f"The time of the plan {workspace.status.plan} is used up."
        return Explanation(cause, "Choose a larger plan, or wait for its renewal", until=obstacle.ends_at)
    if (condition := workspace.status.condition("Running")) is None:
        return Explanation("The operator has not looked at it yet.", "If this lasts, run execbay doctor.")
    reason, detail = condition.reason, condition.message
    if reason == Reason.RUNNING or (reason in _OFF and standing.wanted):
        # The operator has yet to see the change.
        return Explanation(*_BY_REASON[Reason.STARTING if standing.wanted else Reason.STOPPING])
    if reason in _OFF and obstacle:
        return Explanation("It can't be started.", _ADMINISTRATOR, obstacle.message)
    if reason in _OFF:
        on_demand = workspace.status.start == "OnDemand"
        remedy = "The agent's next command starts it." if on_demand else "Only an owner can start it."
        return Explanation(_STOPS.get(reason, "It is switched off."), remedy)
    if reason == Reason.IMAGE_PULL_FAILED:
        return Explanation(*_of_a_pull(workspace.spec.image, detail), detail)
    cause, remedy = _BY_REASON.get(reason, ("Kubernetes holds it up.", _ADMINISTRATOR))
    return Explanation(cause, remedy, detail)


def what_a_stop_does(workspace: Workspace) -> str:
    if workspace.is_ephemeral:
        return "Running commands end, and all of its files are erased, since its storage is ephemeral."
    lost = [] if workspace.status.keeps_work else ["the jail's /work"]
    if not workspace.spec.storage.keep_system:
        lost.append("all that was installed outside /workspace and /root")
    erased = f" It erases {', and '.join(lost)}." if lost else ""
    return f"Running commands end.{erased} The files in /workspace are kept."


def _of_a_pull(image: str | None, said: str) -> tuple[str, str]:
    """A registry answers alike for an image that is private and one that does not exist."""
    named, said = f"The image {image}" if image else "Its image", said.lower()
    correct = "Correct image in the Workspace or its template"
    if "invalid reference" in said or "couldn't parse" in said:
        return f"{named} has no valid name.", f"{correct}. A name looks like python:3.13."
    if any(each in said for each in ("dial tcp", "no such host", "timeout", "x509")):
        remedy = f"{correct}, if its registry is misspelt. Otherwise the cluster's nodes need a way to it."
        return f"{named} can't be fetched: its registry can't be reached.", remedy
    remedy = f"{correct}. A private image also needs a pull secret."
    return f"{named} does not exist, or the cluster may not fetch it.", remedy
