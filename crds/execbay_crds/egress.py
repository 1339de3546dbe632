"""A Workspace's `egress`: which hosts it may reach, and whether from an address of its own."""

import functools
import re
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Annotated

from pydantic import Field

from execbay_crds.meta import Label, Model, rules

Range = IPv4Network | IPv6Network

# The last label starts with a letter, so that a mistyped address is not taken for a name.
_NAME = "^([*][.])?([a-zA-Z0-9_-]+[.])*[a-zA-Z][a-zA-Z0-9_-]*[.]?$"
_HAS_PORT = "self.matches('^[^:]+:[0-9]+$')"
_IS_URL = "self.contains('://')"

Destination = Annotated[
    str,
    Field(
        max_length=255,
        json_schema_extra=rules(
            (f"!{_IS_URL}", "is a URL: write only its host, such as github.com"),
            (f"!{_HAS_PORT}", "has a port: write only the host, which opens all of its ports"),
            (
                f"{_IS_URL} || {_HAS_PORT} || self.matches('{_NAME}') || isIP(self) || isCIDR(self)",
                "must be one host name (github.com), wildcard (*.python.org), address or range"
                " (192.0.2.0/24), in ASCII and without spaces",
            ),
        ),
    ),
]


class Egress(Model):
    fixed_ip: Annotated[bool, Field(alias="fixedIP")] = False
    """Everything leaves from one address, which no other workspace has. The plan must allow it."""
    allow: Annotated[list[Destination], Field(max_length=256)] | None = None
    """The only hosts, wildcards and ranges that can be reached. Empty means none; absent, the internet."""
    upstream_proxy: Label | None = None
    """A proxy under the chart's `upstreamProxy.named`, to go through instead of the usual one."""

    def refusal(self, host: str) -> str | None:
        """Why `allow` keeps a name or an address closed. It never resolves: a query can carry data out."""
        if self.allow is None or any(admits(entry, host) for entry in self.allow):
            return None
        return f"{host} is not on the allow-list. Adding it to spec.egress.allow in the Workspace opens it."


def admits(entry: str, host: str) -> bool:
    entry, host = _plain(entry), _plain(host)
    if allowed := _range(entry):
        try:
            return ip_address(host) in allowed
        except ValueError:
            return False
    if entry.startswith("*."):
        return host.endswith(entry[1:]) and re.fullmatch(r"[a-z0-9_.-]+", host) is not None
    return host == entry


def _plain(host: str) -> str:
    return host.lower().removesuffix(".").removeprefix("[").removesuffix("]")


@functools.lru_cache(maxsize=4096)
def _range(entry: str) -> Range | None:
    try:
        return ip_network(entry, strict=False)
    except ValueError:
        return None
