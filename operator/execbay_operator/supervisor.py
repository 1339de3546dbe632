"""Hands a workspace's settings to its supervisor, and learns how `setup` went."""

import asyncio
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from execbay_crds.workspace import WorkspaceSpec
from execbay_executor.protocol.errors import RefusalError, StreamError
from execbay_kube.pods import Pod
from execbay_kube.streams import Streams
from execbay_operator.manifests.common import fingerprint

# Long enough that a short `setup` is over within one pass.
_WAIT_SECONDS = 0.5
_REPLY_SECONDS = 5


class Report(BaseModel):
    """The agent is root beside the supervisor, so its text is cut to size."""

    ready: bool = False
    failure: Annotated[str, AfterValidator(lambda text: text[:1000])] | None = None
    setup_outdated: bool = False
    unreachable: str | None = None
    # Equal to the status's `configured` for as long as there is nothing new to send.
    configured: str | None = None


class _Idleness(BaseModel):
    idle_seconds: Annotated[float, Field(ge=0, lt=2**32)]


async def configure(streams: Streams, pod: Pod, spec: WorkspaceSpec, configured: str | None) -> Report:
    settings = {
        "env": {variable.name: variable.value for variable in spec.env or []},
        "setup": spec.setup or "",
        "max_processes": spec.max_processes,
    }
    current = fingerprint(pod.container_id, settings)
    for setup_outdated in (False, True):
        if configured == _receipt(current, setup_outdated):
            return Report(ready=True, setup_outdated=setup_outdated, configured=configured)
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            stream = await streams.to(pod)
            reply = await stream.call("configure", {**settings, "wait": _WAIT_SECONDS})
        report = Report.model_validate(
            {name: reply.get(name) for name in ("ready", "failure", "setup_outdated")}
        )
    except (StreamError, RefusalError) as error:
        return Report(unreachable=str(error)[:300])
    except (TimeoutError, ValidationError):
        return Report(unreachable="it gave no proper answer in time")
    report.configured = _receipt(current, report.setup_outdated) if report.ready else None
    return report


async def idle_for(streams: Streams, pod: Pod, timeout: timedelta) -> timedelta | None:
    """None if it does not tell. Once that reaches `timeout`, it takes no more work and must be stopped."""
    try:
        async with asyncio.timeout(_REPLY_SECONDS):
            stream = await streams.to(pod)
            reply = await stream.call("retire", {"after_seconds": timeout.total_seconds()})
        return timedelta(seconds=_Idleness.model_validate(reply).idle_seconds)
    except (StreamError, RefusalError, TimeoutError, ValidationError):
        return None


def _receipt(current: str, setup_outdated: bool) -> str:
    return current + ("-setup-pending" if setup_outdated else "")
