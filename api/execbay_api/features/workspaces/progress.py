"""Whether a start has come to an end, and to which. Pure."""

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.pod_finder import refusal
from execbay_crds.executor_state import ExecutorState
from execbay_crds.reasons import Reason

_CODES: dict[str, Code] = {
    Reason.OVER_LIMIT: Code.QUOTA_EXCEEDED,
    Reason.QUOTA_EXCEEDED: Code.QUOTA_EXCEEDED,
    Reason.OVER_TEMPLATE: Code.OVER_TEMPLATE,
    Reason.FILES_OF_ANOTHER: Code.NAME_TAKEN,
}


def is_reported(standing: ExecutorState) -> bool:
    """Whether both statuses tell of the present specs, and agree."""
    executor, state = standing.executor, standing.workspace.status.state
    return (
        standing.settled
        and executor is not None
        and executor.status.observed_generation == executor.metadata.generation
        and state in (executor.status.state, "Expired")
    )


def failure(standing: ExecutorState, starts: bool) -> ApiError | None:
    """Why a workspace will not do. With `starts` it must also run, unless someone has stopped it."""
    status = standing.workspace.status
    running = status.condition("Running")
    if standing.running or not standing.settled or running is None:
        return None
    if standing.executor and not is_reported(standing):
        return None
    if status.state == "Failed" or running.reason in _CODES:
        message = f"The workspace can't start ({running.reason}). {running.message}"
        return ApiError(_CODES.get(running.reason, Code.EXECUTOR_NOT_READY), message)
    if starts and (obstacle := standing.obstacle):
        return refusal(obstacle, standing)
    switch = standing.executor and standing.executor.status.condition("Running")
    if starts and switch and switch.reason == Reason.RUNNING_LIMIT:
        return ApiError(Code.QUOTA_EXCEEDED, switch.message)
    return None


def is_at_rest(standing: ExecutorState) -> bool:
    return standing.running or (is_reported(standing) and standing.state in ("Stopped", "Failed"))
