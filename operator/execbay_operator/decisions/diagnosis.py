"""What state a workspace is in and why, in words that a person can act on. Pure."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from execbay_crds import passwords
from execbay_crds.executor_state import budget_used, expired
from execbay_crds.meta import Manifest, Status
from execbay_crds.reasons import Reason
from execbay_crds.workspace import State, Storage
from execbay_kube import kinds
from execbay_kube.cluster import KubeError
from execbay_kube.pods import INSTALLER, Cause, Container, Pod
from execbay_operator.core.conditions import cause_of, failure_message
from execbay_operator.decisions import forks, metering, runtime
from execbay_operator.decisions.network import Network
from execbay_operator.manifests.common import STOPPED_ANNOTATION
from execbay_operator.model.actions import Action, Create, Patch
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import Observed
from execbay_operator.model.reports import Isolation, Report, SandboxReport, SystemReport

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
# The kubelet or the registry is busy, and the kubelet will try again.
_PASSING_PULL_FAILURE = re.compile(
    "pull QPS exceeded|toomanyrequests|429 Too Many Requests|502 Bad Gateway|503 Service Unavailable"
    "|504 Gateway Time|TLS handshake timeout|connection reset by peer|unexpected EOF"
)
# How long a network plugin may take to apply a policy before that counts as a failure.
_ISOLATION_DELAY = timedelta(seconds=30)
# How long a request may keep failing before that needs a person.
_FAILURE_DELAY = timedelta(seconds=30)
# How long a provisioner may keep failing. It warns of each time-out, and then tries again.
_PROVISIONING_DELAY = timedelta(minutes=3)
_NO_SUCH_CLASS = re.compile(r'storageclass\.storage\.k8s\.io "[^"]*" not found')
ISOLATION_MESSAGES = {
    Isolation.ISOLATED: "The NetworkPolicy blocked a probe from the pod.",
    Isolation.NOT_ENFORCED: (
        "The pod reached a port that its NetworkPolicy closes. The cluster ignores policies or is late, "
        "another policy opens more, or the pods' range is missing from network.closedRanges. The chart's "
        "network.allowUnenforced runs workspaces all the same."
    ),
    Isolation.SECOND_INTERFACE: (
        "The pod has a route through a second network interface, which its NetworkPolicy does not bind. On "
        "EKS, set ENABLE_V4_EGRESS and ENABLE_V6_EGRESS to false in the VPC CNI; elsewhere, attach no second "
        "network to these pods. Then delete the pod. The chart's network.allowUnenforced runs workspaces all "
        "the same."
    ),
    Isolation.NOT_PROBED: "The pod's supervisor is too old to test the NetworkPolicy. Restart the executor.",
}
_START_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_STOPS: dict[str, str] = {
    Reason.IDLE: "The executor was idle, and was stopped.",
    Reason.PLAN_CHANGED: "The plan changed, which stops the executor.",
    Reason.RUNNING_LIMIT: "Its account had as many workspaces running as it may, so it was not started.",
}


class Finding(NamedTuple):
    state: State
    reason: str
    message: str


@dataclass
class Outcome:
    """What one pass learnt beyond the objects themselves."""

    refused: list[tuple[Action, KubeError]] = field(default_factory=list)
    # An error that is no refusal, and that kept the later actions from being tried.
    failure: tuple[Action, KubeError] | None = None
    # The latest Warning Event of the claim while that is unbound, or else of a pod that has not started.
    warning: Cause | None = None
    report: Report | None = None
    sandbox: SandboxReport | None = None
    system: SystemReport | None = None
    ssh_port: int | None = None
    missing_secrets: list[str] = field(default_factory=list)
    lost_warm: bool = False
    # Kubernetes' replies to the additions of the last round.
    added: list[Manifest] = field(default_factory=list)
    # When to ask the supervisor again whether it is idle.
    idle_check_at: datetime | None = None
    # The UIDs of pods that were ended by a stop.
    stopped: list[str] = field(default_factory=list)


def diagnose(seen: Observed, outcome: Outcome, network: Network) -> Finding:
    """Whether commands can run."""
    if lost := seen.lost_pod:
        return Finding("Starting" if seen.wanted else "Stopping", Reason.NODE_LOST, lost.lost_node_message)
    if not seen.terms.refusal and (hold_up := forks.hold_up(seen)):
        return Finding(*hold_up)
    if not seen.wanted:
        return _off(seen)
    if obstacle := network.obstacle:
        return from_refusal(*outcome.refused[0]) if outcome.refused else Finding(*obstacle)
    if seen.pod is None:
        return _without_pod(seen, outcome)
    if outcome.report and outcome.report.withheld:
        return _not_isolated(seen.pod, outcome.report.isolation, seen.now)
    # Until the claim says that it is done, another container would discard the system again.
    if outcome.report and outcome.report.ready and seen.pending_reset:
        return Finding("Starting", Reason.APPLYING_SYSTEM, "The reset is being recorded.")
    if outcome.report and outcome.report.ready and not metering.is_metered(seen):
        return Finding("Starting", Reason.STARTING, "The start is being recorded in the ledger.")
    if outcome.report:
        return _from_supervisor(outcome.report)
    if runtime.is_in_doubt(seen.pod):
        message = "The supervisor failed on its copy on the volume. A new pod will install it again."
        return Finding("Starting", Reason.RESTARTING, message)
    finding = _unbound(seen, outcome) or from_pod(seen.pod, outcome.warning)
    if finding.reason == Reason.IMAGE_PULL_FAILED and seen.held_image:
        advice = "The saved system needs that image. POST /v1/reset discards it, and takes the spec's."
        return finding._replace(message=f"{finding.message} {advice}")
    return finding


def mismatch(seen: Observed, outcome: Outcome, network: Network) -> Finding | None:
    """A part of the spec that can't be had, although commands may run."""
    if seen.terms.refusal:
        return Finding("Failed", *seen.terms.refusal)
    # The default size is no request, so a volume that a plan's ceiling kept smaller may stay so.
    asks_for_size = seen.workspace.spec.storage.size != Storage().size
    for action, error in outcome.refused:
        if asks_for_size or not _is_resize(action):
            return from_refusal(action, error)
    if obstacle := network.missing_address:
        return Finding(*obstacle)
    claim, wanted_class = seen.claim, seen.workspace.spec.storage.storage_class_name
    if claim and claim.metadata.deletion_timestamp and not claim.empty:
        message = f"The claim {claim.metadata.name} was deleted. Copy its files out before the pod stops."
        return Finding("Failed", Reason.VOLUME_DELETED, message)
    if claim and not claim.empty and seen.workspace.spec.storage.ephemeral_size:
        message = (
            f"The claim {claim.metadata.name} may hold files, so it stays in use. Set storage.kind to "
            "Persistent, or stop the workspace and delete the claim with its files."
        )
        return Finding("Failed", Reason.STORAGE_KIND_DIFFERS, message)
    if claim and not claim.empty and wanted_class not in (None, claim.storage_class):
        message = (
            f"The files are on a volume of class {claim.storage_class}, which can't become {wanted_class}."
        )
        return Finding("Failed", Reason.STORAGE_CLASS_DIFFERS, message)
    return _unusable_passwords(seen)


def _off(seen: Observed) -> Finding:
    name, plan = seen.workspace.metadata.name, seen.terms.name
    if any(not pod.files_only for pod in seen.pods):
        return Finding("Stopping", Reason.STOPPING, "The pod is shutting down.")
    if seen.workspace.expired(seen.now):
        return Finding("Stopped", Reason.EXPIRED, expired(seen.workspace))
    if seen.terms.refusal:
        return Finding("Failed", *seen.terms.refusal)
    if not seen.terms.plan.executor:
        if (account := seen.membership.account) and account.status.plan not in (None, plan):
            plan = f"{plan}, within the account's plan {account.status.plan},"
        return Finding(
            "Stopped", Reason.NO_EXECUTOR, f"The plan {plan} has no executor. Files and links work."
        )
    if seen.clock is None:
        message = f"The ConfigMap {seen.clock_name} does not hold a ledger. Restore it, or delete it."
        return Finding("Failed", Reason.LEDGER_UNREADABLE, message)
    if seen.workspace.spec.suspend:
        return Finding("Stopped", Reason.SUSPENDED, "The workspace is suspended. Set spec.suspend to false.")
    if seen.executor and seen.executor.suspension:
        return Finding("Stopped", Reason.SUSPENDED, seen.executor.suspension)
    budget = metering.budget_status(seen)
    if budget and budget.renews_at and not budget.seconds_left:
        return Finding("Stopped", Reason.BUDGET_USED, budget_used(plan, budget.renews_at))
    noted = seen.executor.metadata.annotations.get(STOPPED_ANNOTATION, "") if seen.executor else ""
    cause = _STOPS.get(noted, "The executor is off.")
    namespace = seen.workspace.metadata.namespace
    starter = "A command starts it, and so does" if seen.terms.start == "OnDemand" else "Start it with"
    message = f"{cause} {starter}: kubectl -n {namespace} scale executor/{name} --replicas=1"
    return Finding("Stopped", noted if noted in _STOPS else "Stopped", message)


def _unusable_passwords(seen: Observed) -> Finding | None:
    name = passwords.secret_name(seen.workspace)
    stored = seen.stored.get(name)
    if stored is None and seen.workspace.spec.passwords_secret is None:
        return None
    if stored is None:
        return Finding("Starting", Reason.PASSWORDS_MISSING, f"The Secret {name} does not exist.")
    if stored.metadata.labels.get(passwords.PASSWORDS_LABEL) != "true":
        message = f'The Secret {name} lacks the label {passwords.PASSWORDS_LABEL}: "true".'
    elif not stored.hashes or not all(map(passwords.Hash.parse, stored.hashes.values())):
        message = f"The Secret {name} must hold hashes from `execbay password`, as agent or owner."
    else:
        return None
    return Finding("Failed", Reason.PASSWORDS_UNUSABLE, message)


def _without_pod(seen: Observed, outcome: Outcome) -> Finding:
    for action, error in outcome.refused:
        if isinstance(action, Create):
            return from_refusal(action, error)
    if seen.pods:
        name = seen.pods[0].metadata.name
        return Finding("Starting", Reason.WAITING_FOR_OLD_POD, f"The pod {name} still holds the volume.")
    return Finding("Starting", Reason.STARTING, "The pod is being created.")


def awaits_isolation(pod: Pod, now: datetime) -> bool:
    """Whether its NetworkPolicy may still just be late."""
    run = pod.shell.state.running
    return not (run and run.started_at and now - run.started_at > _ISOLATION_DELAY)


def from_isolation(isolation: Isolation, is_overdue: bool = False) -> Finding:
    """A policy may be late, but an interface stays."""
    if is_overdue or isolation == Isolation.SECOND_INTERFACE:
        return Finding("Failed", Reason.NOT_ISOLATED, ISOLATION_MESSAGES[isolation])
    return Finding("Starting", Reason.WAITING_FOR_ISOLATION, ISOLATION_MESSAGES[isolation])


def _not_isolated(pod: Pod, isolation: Isolation, now: datetime) -> Finding:
    if (finding := from_isolation(isolation, not awaits_isolation(pod, now))).state == "Failed":
        return finding
    return Finding("Starting", Reason.WAITING_FOR_ISOLATION, "The NetworkPolicy is not in force yet.")


def from_refusal(action: Action, error: KubeError) -> Finding:
    cause = cause_of(error)
    if "quota" in cause:
        reason: str = Reason.QUOTA_EXCEEDED
    elif _is_resize(action):
        message = f"The volume can't grow, so set storage.size back, or let its class expand: {cause}"
        return Finding("Failed", Reason.VOLUME_RESIZE_REFUSED, message)
    else:
        reason = f"{action.kind.name}Refused"
    return Finding("Failed", reason, f"Kubernetes refused the {action.kind.name}: {cause}")


def from_failure(action: Action, error: KubeError, before: Status, now: datetime) -> Finding:
    old = before.condition("Ready")
    is_lasting = (
        old and old.reason == Reason.RECONCILE_FAILED and now - old.last_transition_time > _FAILURE_DELAY
    )
    message = failure_message(error, f"a request for the {action.kind.name}", before)
    return Finding("Failed" if is_lasting else "Starting", Reason.RECONCILE_FAILED, message)


def _is_resize(action: Action) -> bool:
    return isinstance(action, Patch) and action.kind == kinds.CLAIM and "spec" in action.changes


def _from_supervisor(report: Report) -> Finding:
    if report.ready:
        return Finding("Running", Reason.RUNNING, "Commands can run.")
    if report.failure:
        reason = Reason.SYSTEM_NOT_APPLIED if report.awaits_system else Reason.SETUP_FAILED
        return Finding("Failed", reason, report.failure)
    if report.awaits_system:
        return Finding("Starting", Reason.APPLYING_SYSTEM, "The saved system is being applied.")
    if report.unreachable:
        return Finding(
            "Starting", Reason.CONNECTING, f"The supervisor can't be reached yet: {report.unreachable}"
        )
    return Finding("Starting", Reason.SETTING_UP, "setup is running.")


def _unbound(seen: Observed, outcome: Outcome) -> Finding | None:
    if (claim := seen.unbound_claim) is None:
        return None
    name = claim.metadata.name
    if claim.phase == "Lost":
        return Finding("Failed", Reason.VOLUME_LOST, f"The volume behind the claim {name} no longer exists.")
    if warning := outcome.warning:
        if _NO_SUCH_CLASS.search(warning.message) or _has_waited_for(claim, seen) > _PROVISIONING_DELAY:
            return Finding(
                "Failed", Reason.VOLUME_UNBOUND, f"The claim {name} has no volume: {warning.message}"
            )
        message = f"The claim {name} has no volume yet, and its provisioner will try again: {warning.message}"
        return Finding("Starting", Reason.VOLUME_PENDING, message)
    # A class that binds on first use waits for the pod to find a node, and then that is the cause.
    if seen.pod and seen.pod.cause and not _waits_for_claim(seen.pod):
        return None
    if claim.storage_class is None:
        message = f"The claim {name} has no volume, and the cluster no default class. Set storageClassName."
        return Finding("Starting", Reason.VOLUME_UNBOUND, message)
    return Finding(
        "Starting", Reason.VOLUME_PENDING, f"The claim {name} waits for a {claim.storage_class} volume."
    )


def _has_waited_for(claim: Claim, seen: Observed) -> timedelta:
    """A class that binds on first use begins only with the pod, however old the claim is."""
    waiting = [claim.metadata, *([seen.pod.metadata] if seen.pod else [])]
    return seen.now - max(each.creation_timestamp or seen.now for each in waiting)


def _waits_for_claim(pod: Pod) -> bool:
    return pod.cause is not None and "persistentvolumeclaim" in pod.cause.message.lower()


def from_pod(pod: Pod, warning: Cause | None) -> Finding:
    # The scheduler's word on a claim outlasts the moment at which the claim is bound.
    if pod.cause and not _waits_for_claim(pod):
        return Finding("Starting", pod.cause.reason or Reason.UNSCHEDULABLE, pod.cause.message)
    if finding := _from_container(pod.installer) or _from_container(pod.shell):
        return finding
    # The kubelet's Event about a pull comes just before the container's state, which says more.
    if warning and warning.reason not in ("Failed", "BackOff"):
        return Finding("Starting", warning.reason, warning.message)
    return Finding("Starting", Reason.STARTING, "The pod is starting.")


def _from_container(container: Container) -> Finding | None:
    waiting, ending = container.state.waiting, container.ending
    if waiting and waiting.reason in _PULL_FAILURES:
        if _PASSING_PULL_FAILURE.search(waiting.message):
            return Finding(
                "Starting", Reason.STARTING, f"The image's pull will be repeated: {waiting.message}"
            )
        return Finding("Failed", Reason.IMAGE_PULL_FAILED, f"The image can't be pulled: {waiting.message}")
    if waiting and waiting.reason in _START_FAILURES:
        return Finding("Failed", Reason.CONTAINER_FAILED, f"The container can't start: {waiting.message}")
    if ending is None or container.state.running or (container.name == INSTALLER and ending.exit_code == 0):
        return None
    if ending.reason == "OOMKilled":
        return Finding(
            "Starting", Reason.OUT_OF_MEMORY, "The container ran out of memory, and is restarting."
        )
    if ending.reason == "StartError":
        return Finding("Failed", Reason.CONTAINER_FAILED, f"The container can't start: {ending.message}")
    message = f"The container {container.name} ended with code {ending.exit_code}, and is restarting."
    return Finding("Starting", Reason.RESTARTING, f"{message} {ending.message[-300:]}".strip())
