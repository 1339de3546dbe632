"""The client of an execbay workspace."""

from execbay.client import Client
from execbay.errors import ApiError, CommandLostError, ExecbayError, UnreachableError
from execbay.results import Result

__all__ = ["ApiError", "Client", "CommandLostError", "ExecbayError", "Result", "UnreachableError"]
