"""Hands a workspace's settings to its supervisor, and learns how `setup` went."""

import asyncio
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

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


async def configure(streams: Streams, pod: Pod, spec: WorkspaceSpec, configured: str | None) -> Report:
    settings = {
        "env": {variable.name: variable.value for variable in spec.env or []},
        "setup": spec.setup or "",
        "max_processes": spec.max_processes,
    }
    current = fingerprint(pod.metadata.uid, pod.shell.restart_count, settings)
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


def _receipt(current: str, setup_outdated: bool) -> str:
    return current + ("-setup-pending" if setup_outdated else "")
