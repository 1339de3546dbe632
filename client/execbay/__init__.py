"""The client of an execbay workspace: `Client`, and `AsyncClient` with the same methods."""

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
    NotFoundError,
    ServerError,
    TransferStalledError,
    UnexpectedReplyError,
    UnreachableError,
    UsageError,
    WorkspaceExistsError,
    WorkspaceNotReadyError,
)
from execbay.folders.plan import Copied
from execbay.results import Chunk, Result
from execbay.sync.client import Client
from execbay.sync.commands import Command

__all__ = [
    "ApiError",
    "AsyncClient",
    "AsyncCommand",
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
    "NotFoundError",
    "Result",
    "ServerError",
    "TransferStalledError",
    "UnexpectedReplyError",
    "UnreachableError",
    "UsageError",
    "WorkspaceExistsError",
    "WorkspaceNotReadyError",
]
