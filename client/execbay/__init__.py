"""`Client` uses a workspace, and `Account` makes them. Each has an `Async` twin with the same methods."""

from execbay.account_models import AccountInfo, Usage, WorkspaceInfo
from execbay.aio.account import AsyncAccount, AsyncWorkspace
from execbay.aio.client import AsyncClient
from execbay.aio.commands import AsyncCommand
from execbay.errors import (
    ApiError,
    AuthenticationError,
    BusyError,
    ClusterError,
    CommandLostError,
    ConfigurationError,
    ConflictError,
    DiskFullError,
    ExecbayError,
    ExecutorOffError,
    ExecutorStartingError,
    ForbiddenError,
    InvalidRequestError,
    JobFailedError,
    LocalFileError,
    NameTakenError,
    NotFoundError,
    OverTemplateError,
    QuotaExceededError,
    ServerError,
    TransferStalledError,
    UnexpectedReplyError,
    UnreachableError,
    UsageError,
    WorkspaceExistsError,
    WorkspaceNotFoundError,
    WorkspaceNotReadyError,
)
from execbay.folders.plan import Copied
from execbay.results import Chunk, Result
from execbay.sync.account import Account, Workspace
from execbay.sync.client import Client
from execbay.sync.commands import Command

__all__ = [
    "Account",
    "AccountInfo",
    "ApiError",
    "AsyncAccount",
    "AsyncClient",
    "AsyncCommand",
    "AsyncWorkspace",
    "AuthenticationError",
    "BusyError",
    "Chunk",
    "Client",
    "ClusterError",
    "Command",
    "CommandLostError",
    "ConfigurationError",
    "ConflictError",
    "Copied",
    "DiskFullError",
    "ExecbayError",
    "ExecutorOffError",
    "ExecutorStartingError",
    "ForbiddenError",
    "InvalidRequestError",
    "JobFailedError",
    "LocalFileError",
    "NameTakenError",
    "NotFoundError",
    "OverTemplateError",
    "QuotaExceededError",
    "Result",
    "ServerError",
    "TransferStalledError",
    "UnexpectedReplyError",
    "UnreachableError",
    "Usage",
    "UsageError",
    "Workspace",
    "WorkspaceExistsError",
    "WorkspaceInfo",
    "WorkspaceNotFoundError",
    "WorkspaceNotReadyError",
]
