"""The pages that may call MCP. Its specification demands this check, against DNS rebinding."""

import re
from collections.abc import Iterable

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError

_DEFAULT_PORT = re.compile(r"(http://.*):80|(https://.*):443")


class Origins:
    """The Host header is no guide, since a page whose name was pointed at us sends its own in both."""

    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = set(map(_normal, allowed))

    def require(self, given: Iterable[str]) -> None:
        """Most clients that are no browser give none."""
        if not self._allowed.issuperset(map(_normal, given)):
            message = (
                "MCP takes no call from that Origin. Send none, or add it to the chart's api.mcpOrigins."
            )
            raise ApiError(Code.FORBIDDEN, message)


def _normal(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    return (match[1] or match[2]) if (match := _DEFAULT_PORT.fullmatch(origin)) else origin
