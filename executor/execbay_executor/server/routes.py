"""Which handler serves which call."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.requests import Call

C = TypeVar("C", bound=Call)

Handler = Callable[[C, Channel], Awaitable[None]]


class Route(NamedTuple):
    call: type[Call]
    handler: Handler[Any]


def route(call: type[C], handler: Handler[C]) -> Route:
    """Makes the handler of another call a type error."""
    return Route(call, handler)
