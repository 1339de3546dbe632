"""The one place where what a pass saw becomes the two statuses."""

from execbay_crds import keys
from execbay_crds.executor import ExecutorStatus
from execbay_crds.meta import WORKSPACE_LABEL
from execbay_crds.reasons import Reason
from execbay_crds.system import RESET_ANNOTATION
from execbay_crds.vault import VAULT_LABEL
from execbay_crds.workspace import Sizes, WorkspaceStatus, base_url
from execbay_operator.core.conditions import Verdict, conditions
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import forks, metering, minting, runtime, system, volumes
from execbay_operator.decisions.diagnosis import (
    ISOLATION_MESSAGES,
    Finding,
    Outcome,
    diagnose,
    from_failure,
    mismatch,
)
from execbay_operator.decisions.network import Network
from execbay_operator.decisions.pods import is_outdated
from execbay_operator.model.observed import Observed
from execbay_operator.model.reports import SANDBOX_CONDITION, Isolation

_STOPPED_PODS = 4


def settle(
    seen: Observed, outcome: Outcome, settings: Settings
) -> tuple[WorkspaceStatus, ExecutorStatus | None]:
    workspace, executor, now = seen.workspace, seen.executor, seen.now
    network = Network(seen, settings)
    finding = diagnose(seen, outcome, network)
    flaw = mismatch(seen, outcome, network)
    if outcome.failure:
        flaw = from_failure(*outcome.failure, workspace.status, now)
        finding = flaw if finding.state == "Starting" else finding
    verdicts = _verdicts(finding, flaw, _pending_change(seen, outcome, settings))
    verdicts += _isolation(outcome) + forks.verdicts(seen) + system.verdicts(seen, outcome.system)
    if jail := outcome.sandbox:
        verdicts.append((SANDBOX_CONDITION, jail.reason == Reason.READY, jail.reason, jail.message))
    if missing := outcome.missing_secrets:
        message = f'No Secret with the label {VAULT_LABEL}: "true" holds {", ".join(missing[:5])}.'
        verdicts.append(("SecretsFound", False, "SecretMissing", message))
    elif flaws := [
        text for each in workspace.spec.credentials or [] if (text := each.flaw(workspace.spec.secrets))
    ]:
        verdicts.append(("SecretsFound", False, "CredentialUnusable", " ".join(flaws[:5])))
    elif workspace.spec.secrets:
        verdicts.append(("SecretsFound", True, "Found", "Every bound secret exists."))
    workspace_status = WorkspaceStatus(
        observed_generation=workspace.metadata.generation,
        conditions=conditions(verdicts, workspace.status, workspace.metadata.generation, now),
        state="Expired" if finding.reason == Reason.EXPIRED else finding.state,
        account=seen.membership.admitted_to,
        accepted=seen.membership.accepted,
        plan=seen.terms.name,
        start=seen.terms.start,
        time_left=metering.time_left(seen),
        budget=metering.budget_status(seen),
        keeps_work=seen.terms.plan.keep_work and not seen.is_ephemeral,
        limits=_sizes(seen),
        outgoing_ip=network.outgoing_ip,
        url=base_url(settings.public_url, workspace.metadata.namespace, workspace.metadata.name),
        storage_kind="Ephemeral" if seen.is_ephemeral else "Persistent",
        volume_claim_name=seen.claim.metadata.name if seen.claim else None,
        when_deleted=volumes.when_deleted(seen),
        system=system.status(seen, outcome.system, settings),
        keys=minting.statuses(workspace, workspace.spec.keys, seen.key_secrets, keys.secret_name, now),
    )
    if executor is None:
        return workspace_status, None
    files_pod = None if seen.is_unfilled or seen.pending_reset else seen.files_pod
    return workspace_status, ExecutorStatus(
        observed_generation=executor.metadata.generation,
        conditions=conditions(verdicts, executor.status, executor.metadata.generation, now),
        state=finding.state,
        replicas=sum(not pod.files_only for pod in seen.pods),
        selector=f"{WORKSPACE_LABEL}={workspace.metadata.name}",
        pod_name=seen.pod.metadata.name if seen.pod else None,
        files_pod_name=files_pod.metadata.name if files_pod else None,
        stop_at=seen.charged_run.stop_at if seen.charged_run else None,
        stopped_pods=list(dict.fromkeys([*executor.status.stopped_pods, *outcome.stopped]))[-_STOPPED_PODS:],
        ended_pods=executor.status.ended_pods,
        reset=seen.claim.metadata.annotations.get(RESET_ANNOTATION) if seen.claim else None,
        outgoing_ip=network.outgoing_ip,
        gateway_digest=network.gateway_digest,
        forwarding_digest=network.forwarding_digest,
        configured=outcome.report.configured if outcome.report else None,
        sandbox_configured=outcome.sandbox.configured if outcome.sandbox else None,
        kept_runtime=runtime.receipt(seen),
        ssh_port=outcome.ssh_port,
    )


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
        message = f"{pending_change} It takes effect at the next start, as after `execbay restart`."
        verdicts.append(("RestartPending", True, "SpecChanged", message))
    return verdicts


def _isolation(outcome: Outcome) -> list[Verdict]:
    report = outcome.report
    if report is None or report.unreachable:
        return []
    isolation = report.isolation
    return [("NetworkIsolated", isolation == Isolation.ISOLATED, isolation, ISOLATION_MESSAGES[isolation])]


def _pending_change(seen: Observed, outcome: Outcome, settings: Settings) -> str | None:
    if seen.pod and is_outdated(seen.pod, seen, settings):
        loss = " The files are ephemeral, and go at the stop." if seen.is_ephemeral else ""
        return f"A setting of the pod has changed, such as its image, a limit, a mount or `sandbox`.{loss}"
    if outcome.report and outcome.report.lacks_certificates:
        return "The pod's supervisor is too old for the CA bundle."
    return "setup has changed." if outcome.report and outcome.report.setup_outdated else None


def _sizes(seen: Observed) -> Sizes:
    sizes, claim = Sizes.of(seen.workspace.spec), seen.claim
    if claim and not claim.empty:
        return sizes.model_copy(update={"storage": claim.size})
    before, refusal = seen.workspace.status, seen.terms.refusal
    # The account counts this size, so a growth that was refused must not show here.
    if before.account and before.limits and refusal and refusal.reason == Reason.OVER_LIMIT:
        return sizes.model_copy(update={"storage": before.limits.storage})
    return sizes
