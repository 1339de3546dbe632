"""Hands the sandbox's supervisor its settings, and learns whether it can make jails."""

import asyncio

from execbay_crds.executor import Executor
from execbay_crds.network import closed_range
from execbay_crds.reasons import Reason
from execbay_crds.template import SANDBOX_IS_OFF
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.calls.sandbox import ConfigureSandbox
from execbay_executor.protocol.errors import RefusalError, StreamError
from execbay_kube import certificates
from execbay_kube.pods import SANDBOX, Pod
from execbay_kube.streams import Streams
from execbay_operator.adapters.supervisor import proxy_command, settings_in
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import fingerprint
from execbay_operator.manifests.pod import JAIL_ANNOTATION, NO_SANDBOX
from execbay_operator.model.reports import SANDBOX_CONDITION, SandboxReport

_REPLY_SECONDS = 5
_WITHOUT_JAILS = {
    "off": (
        Reason.TURNED_OFF,
        "The chart's sandbox.profile is off. Set it to unconfined or localhost, and restart.",
    ),
    "refused": (
        Reason.PROFILE_REFUSED,
        "The namespace's Pod Security level, or another admission rule, refuses the sandbox's profile. "
        "Set the chart's sandbox.profile to localhost, or the namespace's level to privileged, and restart.",
    ),
}


async def configure(
    streams: Streams,
    pod: Pod,
    workspace: Workspace,
    executor: Executor,
    proxy: str | None,
    settings: Settings,
) -> SandboxReport:
    if pod.metadata.annotations.get(JAIL_ANNOTATION) == NO_SANDBOX:
        is_off = workspace.spec.sandbox is False
        made_without = "The pod was made with sandbox: false. Restart the executor."
        return SandboxReport(Reason.TURNED_OFF, SANDBOX_IS_OFF if is_off else made_without)
    if pod.sandbox is None:
        return SandboxReport(
            Reason.RESTART_REQUIRED, "The pod is from before the sandbox. Restart the executor."
        )
    if not pod.sandbox.state.running:
        waiting = pod.sandbox.state.waiting
        return SandboxReport(
            Reason.STARTING, f"The sandbox is not running. {waiting.message if waiting else ''}".strip()
        )
    namespace = workspace.metadata.namespace
    obstacle = _WITHOUT_JAILS.get(pod.metadata.annotations.get(JAIL_ANNOTATION, ""))
    call = ConfigureSandbox(
        jails=obstacle is None,
        max_processes=workspace.spec.max_processes,
        closed=[str(each) for each in settings.network.closed_to(namespace)],
        refusal=closed_range(namespace, "{host}"),
        proxy=proxy or None,
        proxy_command=proxy_command(proxy),
        certificates=certificates.trusted(settings.ca_bundle_file, workspace.spec.ca_bundle) or None,
    )
    receipt = fingerprint(pod.metadata.uid, pod.sandbox.restart_count, settings_in(call))
    if executor.status.sandbox_configured == receipt and (
        known := executor.status.condition(SANDBOX_CONDITION)
    ):
        return SandboxReport(known.reason, known.message, receipt)
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            reply = await (await streams.to(pod, SANDBOX)).call(call)
    except (StreamError, RefusalError, TimeoutError):
        return SandboxReport(Reason.CONNECTING, "The sandbox's supervisor can't be reached yet.")
    if failure := reply.get("failure"):
        message = explain_trial(str(failure), reply.get("gvisor") is True)
        return SandboxReport(Reason.JAIL_FAILED, message, receipt)
    return SandboxReport(*(obstacle or ("Ready", "Jails can run.")), receipt)


def explain_trial(failure: str, is_gvisor: bool) -> str:
    advice = (
        "The pod runs under gVisor, which lacks what bubblewrap needs, and no setting of the node helps. "
        "For jails and direct SSH, use a workspace with another runtime (docs/gvisor.md)."
        if is_gvisor
        else "The node must let an unprivileged user make user namespaces (docs/jail.md has the settings). "
        "Restart the executor once it does."
    )
    return f"A trial jail failed: {failure[:300].rstrip('.')}. {advice}"


async def warm_up(streams: Streams, pod: Pod) -> bool:
    """Opens the stream and makes the trial jail ahead of time, with every address closed."""
    if pod.sandbox is None:
        return True
    has_jails = pod.metadata.annotations.get(JAIL_ANNOTATION) not in _WITHOUT_JAILS
    call = ConfigureSandbox(jails=has_jails, max_processes=16, closed=["0.0.0.0/0", "::/0"], refusal="")
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            await (await streams.to(pod, SANDBOX)).call(call)
    except (StreamError, RefusalError, TimeoutError):
        return False
    return True
