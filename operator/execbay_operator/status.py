"""The one place where what a pass saw becomes the two statuses, and the Event that tells of a change."""

from datetime import datetime

from execbay_crds import keys
from execbay_crds.executor import ExecutorStatus
from execbay_crds.meta import API_VERSION, WORKSPACE_LABEL, Condition, Manifest, Status, rfc3339
from execbay_crds.vault import VAULT_LABEL
from execbay_crds.workspace import KeyStatus, Sizes, Workspace, WorkspaceStatus, base_url
from execbay_operator import metering, sandbox
from execbay_operator.diagnosis import NOT_ENFORCED, Finding, Outcome, diagnose, mismatch
from execbay_operator.network import Network
from execbay_operator.observed import Observed, belongs
from execbay_operator.pods import is_outdated
from execbay_operator.settings import Settings

# A condition's type, whether it holds, its reason and its message.
Verdict = tuple[str, bool, str, str]

_ROUTINE = (
    "Starting",
    "Connecting",
    "VolumePending",
    "Stopping",
    "SettingUp",
    "WaitingForOldPod",
    "WaitingForIsolation",
)
_STOPPED_PODS = 4


def settle(
    seen: Observed, outcome: Outcome, settings: Settings
) -> tuple[WorkspaceStatus, ExecutorStatus | None]:
    workspace, executor, now = seen.workspace, seen.executor, seen.now
    network = Network(seen, settings)
    finding = diagnose(seen, outcome, network)
    verdicts = _verdicts(finding, mismatch(seen, outcome, network), _pending_change(seen, outcome, settings))
    verdicts += _isolation(outcome)
    if jail := outcome.sandbox:
        verdicts.append((sandbox.CONDITION, jail.reason == "Ready", jail.reason, jail.message))
    if missing := outcome.missing_secrets:
        message = f'No Secret with the label {VAULT_LABEL}: "true" holds {", ".join(missing[:5])}.'
        verdicts.append(("SecretsFound", False, "SecretMissing", message))
    elif workspace.spec.secrets:
        verdicts.append(("SecretsFound", True, "Found", "Every bound secret exists."))
    workspace_status = WorkspaceStatus(
        observed_generation=workspace.metadata.generation,
        conditions=conditions(verdicts, workspace.status, workspace.metadata.generation, now),
        state=finding.state,
        plan=seen.terms.name,
        start=seen.terms.start,
        time_left=metering.time_left(seen),
        budget=metering.budget_status(seen),
        keeps_work=seen.terms.plan.keep_work,
        limits=_sizes(seen),
        outgoing_ip=network.outgoing_ip,
        url=base_url(settings.public_url, workspace.metadata.namespace, workspace.metadata.name),
        volume_claim_name=seen.claim.metadata.name if seen.claim else None,
        keys=_keys(seen, now),
    )
    if executor is None:
        return workspace_status, None
    return workspace_status, ExecutorStatus(
        observed_generation=executor.metadata.generation,
        conditions=conditions(verdicts, executor.status, executor.metadata.generation, now),
        state=finding.state,
        replicas=sum(not pod.files_only for pod in seen.pods),
        selector=f"{WORKSPACE_LABEL}={workspace.metadata.name}",
        pod_name=seen.pod.metadata.name if seen.pod else None,
        files_pod_name=seen.files_pod.metadata.name if seen.files_pod else None,
        stop_at=seen.run.stop_at if seen.run else None,
        stopped_pods=list(dict.fromkeys([*executor.status.stopped_pods, *outcome.stopped]))[-_STOPPED_PODS:],
        outgoing_ip=network.outgoing_ip,
        gateway_digest=network.gateway_digest,
        configured=outcome.report.configured if outcome.report else None,
        sandbox_configured=outcome.sandbox.configured if outcome.sandbox else None,
        ssh_port=outcome.ssh_port,
    )


def conditions(verdicts: list[Verdict], before: Status, generation: int, now: datetime) -> list[Condition]:
    def since(condition_type: str, holds: bool) -> datetime:
        old = before.condition(condition_type)
        return old.last_transition_time if old and old.status == str(holds) else now.replace(microsecond=0)

    return [
        Condition(
            type=condition_type,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=since(condition_type, holds),
            observed_generation=generation,
        )
        for condition_type, holds, reason, message in verdicts
    ]


def event_for(workspace: Workspace, after: WorkspaceStatus, now: datetime) -> Manifest | None:
    """An Event for each new reason, but none for the routine steps of a start or a stop."""
    old, new = workspace.status.condition("Ready"), after.condition("Ready")
    if new is None or new.reason in _ROUTINE or (old and old.reason == new.reason):
        return None
    return event(workspace, "Normal" if new.status == "True" else "Warning", new.reason, new.message, now)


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


def _verdicts(finding: Finding, flaw: Finding | None, pending_change: str | None) -> list[Verdict]:
    overall = flaw if flaw and finding.state != "Failed" else finding
    verdicts = [
        ("Ready", overall.state in ("Running", "Stopped"), overall.reason, overall.message),
        ("Running", finding.state == "Running", finding.reason, finding.message),
    ]
    # GitOps tools read `Ready: False` as "in progress", and only this as a failure.
    if overall.state == "Failed":
        verdicts.append(("Stalled", True, overall.reason, overall.message))
    if pending_change:
        message = f"{pending_change} It takes effect at the next start: scale the Executor to 0, then to 1."
        verdicts.append(("RestartPending", True, "SpecChanged", message))
    return verdicts


def _isolation(outcome: Outcome) -> list[Verdict]:
    report = outcome.report
    if report is None or report.unreachable:
        return []
    reason, message = {
        True: ("Isolated", "The NetworkPolicy blocked a probe from the pod."),
        False: ("NotEnforced", NOT_ENFORCED),
        None: (
            "NotProbed",
            "The pod's supervisor is too old to test the NetworkPolicy. Restart the executor.",
        ),
    }[report.isolated]
    return [("NetworkIsolated", bool(report.isolated), reason, message)]


def _pending_change(seen: Observed, outcome: Outcome, settings: Settings) -> str | None:
    if seen.pod and is_outdated(seen.pod, seen, settings):
        return "The image, a limit or the placement has changed."
    return "setup has changed." if outcome.report and outcome.report.setup_outdated else None


def _sizes(seen: Observed) -> Sizes:
    sizes, claim = Sizes.of(seen.workspace.spec), seen.claim
    return sizes.model_copy(update={"storage": claim.size}) if claim and not claim.empty else sizes


def _keys(seen: Observed, now: datetime) -> list[KeyStatus]:
    minted = {each.metadata.name for each in seen.key_secrets if belongs(each.metadata, seen.workspace)}
    return [
        KeyStatus(
            name=key.name,
            state="Expired" if key.expired(now) else "Active",
            secret_name=name
            if (name := keys.secret_name(seen.workspace.metadata.name, key.name)) in minted
            else None,
        )
        for key in seen.workspace.spec.keys
    ]
