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
_NO_URL = "is a URL: write only its host, such as github.com"
_NO_PORT = "has a port: write only the host, which opens all of its ports"
_ONE_HOST = (
    "must be one host name (github.com), wildcard (*.python.org), address or range"
    " (192.0.2.0/24), in ASCII and without spaces"
)

Destination = Annotated[
    str,
    Field(
        max_length=255,
        json_schema_extra=rules(
            (f"!{_IS_URL}", _NO_URL),
            (f"!{_HAS_PORT}", _NO_PORT),
            (
                f"{_IS_URL} || {_HAS_PORT} || self.matches('{_NAME}') || isIP(self) || isCIDR(self)",
                _ONE_HOST,
            ),
        ),
    ),
]


class Egress(Model):
    fixed_ip: Annotated[bool, Field(alias="fixedIP")] = False
    """Everything leaves from one address, which only its account shares. The plan must allow it."""
    allow: Annotated[list[Destination], Field(max_length=256)] | None = None
    """The only hosts, wildcards and ranges that can be reached. Empty means none; absent, the internet."""
    upstream_proxy: Label | None = None
    """A proxy under the chart's `upstreamProxy.named`, to go through instead of the usual one."""

    def refusal(self, host: str) -> str | None:
        """Why `allow` keeps a name or an address closed. It never resolves: a query can carry data out."""
        if self.allow is None or any(admits(entry, host) for entry in self.allow):
            return None
        return (
            f"{host} is not on the allow-list. Ask the owner for it: make an access request with the "
            "capability egress.allow and this host. Adding it to spec.egress.allow in the Workspace opens it "
            "for good."
        )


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


def covers(entry: str, narrower: str) -> bool:
    """Whether `entry` opens all that `narrower` does."""
    entry, narrower = _plain(entry), _plain(narrower)
    outer, inner = _range(entry), _range(narrower)
    if outer and inner:
        return inner.network_address in outer and inner.broadcast_address in outer
    if outer or inner:
        return False
    if narrower.startswith("*."):
        return entry.startswith("*.") and narrower.endswith(entry[1:])
    return admits(entry, narrower)


def flaw_of(entry: str) -> str | None:
    """What the CRD's rules would say of an entry."""
    if "://" in entry:
        return _NO_URL
    if re.fullmatch(r"[^:]+:[0-9]+", entry):
        return _NO_PORT
    # Python also reads a zone, a netmask and IPv4 written as IPv6, which Kubernetes does not.
    found = _range(entry) if re.fullmatch(r"[0-9a-fA-F.:]+(/[0-9]+)?", entry) else None
    is_range = found and not (isinstance(found, IPv6Network) and found.network_address.ipv4_mapped)
    return None if len(entry) <= 255 and (is_range or re.fullmatch(_NAME, entry)) else _ONE_HOST


def _plain(host: str) -> str:
    return host.lower().removesuffix(".").removeprefix("[").removesuffix("]")


@functools.lru_cache(maxsize=4096)
def _range(entry: str) -> Range | None:
    try:
        return ip_network(entry, strict=False)
    except ValueError:
        return None
