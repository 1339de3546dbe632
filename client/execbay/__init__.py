"""The client of an execbay workspace: `Client`, and `AsyncClient` with the same methods."""

from execbay.aio.client import AsyncClient
from execbay.aio.commands import AsyncCommand
from execbay.errors import (
    ApiError,
    AuthenticationError,
    BusyError,
    CommandLostError,
    ConflictError,
    ExecbayError,
    ExecutorOffError,
    ForbiddenError,
    InvalidRequestError,
    JobFailedError,
    NotFoundError,
    UnreachableError,
)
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
    "Command",
    "CommandLostError",
    "ConflictError",
    "ExecbayError",
    "ExecutorOffError",
    "ForbiddenError",
    "InvalidRequestError",
    "JobFailedError",
    "NotFoundError",
    "Result",
    "UnreachableError",
]
