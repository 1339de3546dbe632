"""Has a supervisor prove its isolation, hands it the workspace's settings, and learns how `setup` went."""

import asyncio
import dataclasses
import itertools
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from execbay_crds.workspace import WorkspaceSpec
from execbay_executor.protocol.calls.activity import Retire
from execbay_executor.protocol.calls.sandbox import ConfigureSandbox
from execbay_executor.protocol.calls.shell import ConfigureShell, ProbeNetwork, SystemSettings
from execbay_executor.protocol.calls.snapshots import DescribeSystem
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.protocol.requests import encode
from execbay_kube import certificates
from execbay_kube.pods import Pod, runtime_command
from execbay_kube.stream import Stream
from execbay_kube.streams import Streams
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import fingerprint
from execbay_operator.model.reports import Isolation, Report, SystemReport

# Long enough that a short `setup` is over within one pass.
_WAIT_SECONDS = 0.5
_REPLY_SECONDS = 5
# A save that takes longer goes on while the pod ends.
_SAVE_SECONDS = 2
_RECEIPT_ENDINGS = {
    Isolation.ISOLATED: "-isolated",
    Isolation.NOT_ENFORCED: "-unenforced",
    Isolation.SECOND_INTERFACE: "-second-interface",
    Isolation.NOT_PROBED: "",
}


class _Idleness(BaseModel):
    idle_seconds: Annotated[float, Field(ge=0, lt=2**32)]


async def configure(
    streams: Streams,
    pod: Pod,
    spec: WorkspaceSpec,
    env: dict[str, str],
    proxy: str | None,
    system: SystemSettings,
    configured: str | None,
    settings: Settings,
) -> Report:
    call = ConfigureShell(
        env=env,
        setup=spec.setup or "",
        max_processes=spec.max_processes,
        wait=_WAIT_SECONDS,
        proxy=proxy or None,
        proxy_command=proxy_command(proxy),
        certificates=certificates.trusted(settings.ca_bundle_file, spec.ca_bundle) or None,
    )
    with_system = dataclasses.replace(call, system=system)
    current = fingerprint(pod.container_id, settings_in(with_system if system.keep or system.reset else call))
    acceptable = [each for each in Isolation if is_acceptable(each, settings)]
    for setup_outdated, lacks, isolation in itertools.product((False, True), (False, True), acceptable):
        known = Report(
            ready=True,
            setup_outdated=setup_outdated,
            lacks_certificates=lacks,
            isolation=isolation,
            configured=configured,
        )
        if configured == _receipt(current, known):
            return known
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            stream = await streams.to(pod)
            if (isolation := await _probe(stream, settings)) not in acceptable:
                return Report(isolation=isolation, withheld=True)
            reply = await stream.call(with_system)
        report = Report.model_validate(
            {
                "isolation": isolation,
                "lacks_certificates": bool(call.certificates)
                and Capability.CERTIFICATES not in stream.capabilities,
                "awaits_system": reply.get("awaits_system", False),
                **{name: reply.get(name) for name in ("ready", "failure", "setup_outdated")},
            }
        )
    except (StreamError, RefusalError) as error:
        return Report(unreachable=str(error)[:300])
    except (TimeoutError, ValidationError):
        return Report(unreachable="it gave no proper answer in time")
    report.configured = _receipt(current, report) if report.ready else None
    return report


async def describe_system(streams: Streams, pod: Pod, call: DescribeSystem) -> SystemReport | None:
    """None if it does not tell."""
    try:
        async with asyncio.timeout(_SAVE_SECONDS if call.save else _REPLY_SECONDS):
            reply = await (await streams.to(pod)).call(call)
        return SystemReport.model_validate(reply.get("system"))
    except RefusalError as refusal:
        return SystemReport(is_known=False) if refusal.code == Refusal.RESTART_REQUIRED else None
    except (StreamError, TimeoutError, ValidationError):
        return None


def proxy_command(proxy: str | None) -> list[str] | None:
    return runtime_command("execbay_executor.network.tunnel") if proxy else None


def settings_in(call: ConfigureShell | ConfigureSandbox) -> Message:
    """What a receipt covers. Statuses keep receipts, so an upgrade must not change this."""
    return {name: value for name, value in encode(call, frozenset(Capability)).items() if name != "wait"}


def is_acceptable(isolation: Isolation, settings: Settings) -> bool:
    return settings.network.allow_unenforced or isolation in (Isolation.ISOLATED, Isolation.NOT_PROBED)


async def isolation_of(streams: Streams, pod: Pod, settings: Settings) -> Isolation | None:
    """None if it does not tell."""
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            return await _probe(await streams.to(pod), settings)
    except (StreamError, RefusalError, TimeoutError):
        return None


async def _probe(stream: Stream, settings: Settings) -> Isolation:
    try:
        reply = await stream.call(ProbeNetwork(addresses=settings.pod_ips, port=settings.probe_port))
    except RefusalError as refusal:
        # An upgrade stops no workspace, so it must go on serving one whose supervisor has no probe.
        if refusal.code != Refusal.RESTART_REQUIRED:
            raise
        return Isolation.NOT_PROBED
    if reply.get("second_interface"):
        return Isolation.SECOND_INTERFACE
    return Isolation.ISOLATED if reply.get("blocked") is True else Isolation.NOT_ENFORCED


async def idle_for(streams: Streams, pod: Pod, timeout: timedelta) -> timedelta | None:
    """None if it does not tell. Once that reaches `timeout`, it takes no more work and must be stopped."""
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            stream = await streams.to(pod)
            reply = await stream.call(Retire(after_seconds=timeout.total_seconds()))
        return timedelta(seconds=_Idleness.model_validate(reply).idle_seconds)
    except (StreamError, RefusalError, TimeoutError, ValidationError):
        return None


def _receipt(current: str, report: Report) -> str:
    pending = "-setup-pending" * report.setup_outdated + "-certificates-pending" * report.lacks_certificates
    return current + pending + _RECEIPT_ENDINGS[report.isolation]
