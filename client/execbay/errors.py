from execbay.models import Job

NEEDS_EXTRA = "This needs the extra for Kubernetes: pip install 'execbay[kube]'"


class ExecbayError(Exception):
    """The base of every error that this package raises."""


class ApiError(ExecbayError):
    """The API refused a call."""

    def __init__(self, status: int, code: str, message: str, retry_after: float = 0) -> None:
        super().__init__(f"{message} ({code})")
        self.status = status
        self.code = code
        self.message = message
        self.retry_after = retry_after


class InvalidRequestError(ApiError):
    """The call can't work as it is."""


class AuthenticationError(ApiError):
    """The key is wrong, expired or revoked."""


class ForbiddenError(ApiError):
    """The key, or the user in the workspace, may not do that."""


class NotFoundError(ApiError):
    pass


class ConflictError(ApiError):
    """The present state does not allow it."""


class ExecutorOffError(ConflictError):
    """Ask for `executor.start`, or wait for `retry_after` seconds."""


class BusyError(ApiError):
    """A limit was still reached, or the API still unable, after the retries."""


class UnreachableError(ExecbayError):
    """The API gave no answer, also after retries."""


class CommandLostError(ExecbayError):
    """The container ended under a command, so nobody knows how far it got."""

    def __init__(self, code: str, message: str, output_bytes: bytes = b"") -> None:
        super().__init__(f"{message} ({code})")
        self.code = code
        self.message = message
        self.output_bytes = output_bytes


class JobFailedError(ExecbayError):
    """A job did not run to its end. One that did, with any exit code, is no error."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"{job.message} ({job.error})")
        self.code = job.error
        self.job = job


_BY_STATUS: dict[int, type[ApiError]] = {
    **dict.fromkeys((400, 413, 415, 416, 422), InvalidRequestError),
    401: AuthenticationError,
    403: ForbiddenError,
    404: NotFoundError,
    **dict.fromkeys((409, 412, 423), ConflictError),
    **dict.fromkeys((429, 502, 503, 504), BusyError),
}


def refusal(status: int, code: str, message: str, retry_after: float) -> ApiError:
    is_off = code in ("executor_not_ready", "executor_unavailable")
    return (ExecutorOffError if is_off else _BY_STATUS.get(status, ApiError))(
        status, code, message, retry_after
    )
