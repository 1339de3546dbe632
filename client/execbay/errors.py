from execbay.models import Job

NEEDS_EXTRA = "This needs the extra for Kubernetes: pip install 'execbay[kube]'"
NEEDS_EXTRA_OR_ACCOUNT = f"{NEEDS_EXTRA}. Or set EXECBAY_KEY to an account's key."


class ExecbayError(Exception):
    """The base of every error that this package raises."""


class ConfigurationError(ExecbayError):
    """The URL, the credential, the kubeconfig or an extra is missing or unusable."""


class UsageError(ExecbayError):
    """The program asked for something that can't work, so no call was made."""


class LocalFileError(ExecbayError):
    """A file on this machine can't be sent or replaced."""


class ClusterError(ExecbayError):
    """Kubernetes refused a request. Its `status` is 0 where it gave none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class WorkspaceExistsError(ClusterError):
    """The name is taken. The Workspace that has it was left as it is."""


class WorkspaceNotReadyError(ExecbayError):
    """A new Workspace failed, was deleted, or did not become ready in time."""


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


class OverTemplateError(ForbiddenError):
    """The workspace's template does not allow that much."""


class NotFoundError(ApiError):
    pass


class WorkspaceNotFoundError(NotFoundError):
    """The account has no workspace of that name, or no longer."""


class ConflictError(ApiError):
    """The present state does not allow it."""


class NameTakenError(ConflictError):
    """A workspace of that name exists, or its files do."""


class ExecutorOffError(ConflictError):
    """Ask for `executor.start`, or wait for `retry_after` seconds."""


class ExecutorStartingError(ExecutorOffError):
    """The executor was still starting after the client's `start_seconds`. Nothing of the call was done."""


class BusyError(ApiError):
    """A limit was still reached, or the API still unable, after the retries."""


class QuotaExceededError(BusyError):
    """The account is at one of its limits. It is raised at once, since waiting frees nothing."""


class TransferStalledError(ApiError):
    """The API gave up on a transfer that made no progress."""


class DiskFullError(ApiError):
    """The workspace has no room for it."""


class ServerError(ApiError):
    """The API, or a proxy in front of it, failed."""


class UnexpectedReplyError(ApiError):
    """The answer is none that the API gives, such as a redirect or a sign-in page."""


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
    401: AuthenticationError,
    403: ForbiddenError,
    **dict.fromkeys((404, 410), NotFoundError),
    408: TransferStalledError,
    **dict.fromkeys((409, 412, 423), ConflictError),
    **dict.fromkeys((429, 502, 503, 504), BusyError),
    507: DiskFullError,
}
_BY_CODE: dict[str, type[ApiError]] = {
    "over_template": OverTemplateError,
    "workspace_not_found": WorkspaceNotFoundError,
    "name_taken": NameTakenError,
    "quota_exceeded": QuotaExceededError,
}
_BY_HUNDREDS: dict[int, type[ApiError]] = {4: InvalidRequestError, 5: ServerError}


def refusal(status: int, code: str, message: str, retry_after: float) -> ApiError:
    kind = _BY_STATUS.get(status) or _BY_HUNDREDS.get(status // 100, UnexpectedReplyError)
    if code in ("executor_not_ready", "executor_unavailable"):
        kind = ExecutorStartingError if status == 503 else ExecutorOffError
    return _BY_CODE.get(code, kind)(status, code, message, retry_after)
