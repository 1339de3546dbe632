"""The chart's `network` and `egress` values: which ranges are closed, and which addresses there are."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from execbay_crds.egress import Range
from execbay_crds.meta import Model

# No value opens these: at the gateway they would mean the gateway's own pod or node.
LOOPBACK = [ip_network(each) for each in ("0.0.0.0/8", "127.0.0.0/8", "::/96")]

NOT_PUBLIC = [
    ip_network(each)
    for each in (
        # Private, and used as private by providers and clusters.
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"),
        *("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4"),
        # GKE's Services, by default.
        "34.118.224.0/20",
        # Link-local, and the other places where clouds keep a metadata service.
        *("169.254.0.0/16", "fe80::/10", "192.0.0.0/24", "168.63.129.16/32"),
        # Multicast.
        *("224.0.0.0/4", "ff00::/8"),
        # An address in these stands for an IPv4 address, which may be any of the above.
        *("64:ff9b::/96", "64:ff9b:1::/48", "2002::/16"),
    )
]

# An address alone, or one with a prefix length, as people copy them.
GivenRange = Annotated[Range, BeforeValidator(lambda text: ip_network(text, strict=False))]


class NetworkValues(Model):
    allow_unenforced: bool = False
    open_ranges: dict[str, list[GivenRange]] = {}
    closed_ranges: list[GivenRange] = []
    resolvers: list[GivenRange] = []

    @property
    def closed(self) -> list[Range]:
        """What is closed to a namespace that has no open ranges."""
        always = [*LOOPBACK, *NOT_PUBLIC]
        more = [each for each in self.closed_ranges if not any(within(each, whole) for whole in always)]
        return [*always, *dict.fromkeys(more)]

    def opened(self, namespace: str) -> list[Range]:
        return without(self.open_ranges.get(namespace, []), LOOPBACK)

    def closed_to(self, namespace: str) -> list[Range]:
        return without(self.closed, self.opened(namespace))

    def refusal(self, namespace: str, host: str, address: IPv4Address | IPv6Address) -> str | None:
        """Why a host at this address is closed, whatever a Workspace allows."""
        address = getattr(address, "ipv4_mapped", None) or address
        return (
            closed_range(namespace, host)
            if any(address in each for each in self.closed_to(namespace))
            else None
        )


def closed_range(namespace: str, host: str) -> str:
    return (
        f"{host} is in a closed range, such as a private one. "
        f"Only network.openRanges.{namespace} in the values of the chart opens those."
    )


class Address(Model):
    public: IPv4Address
    bind: IPv4Address | None = None
    node_selector: dict[str, str] = {}

    @property
    def source(self) -> IPv4Address:
        """What packets carry as they leave the node."""
        return self.bind or self.public

    @property
    def slug(self) -> str:
        """For the names of objects."""
        return str(self.public).replace(".", "-")


class AntreaValues(Model):
    external_ip_pool: Annotated[str, Field(alias="externalIPPool")] = ""


class EgressValues(Model):
    provider: Literal["gateway", "cilium", "ovn-kubernetes", "antrea"] = "gateway"
    addresses: list[Address] = []
    cluster_address: str = ""
    antrea: AntreaValues = AntreaValues()

    def find(self, public: str | None) -> Address | None:
        return next((each for each in self.addresses if str(each.public) == public), None)


def within(inner: Range, outer: Range) -> bool:
    return inner.network_address in outer and inner.broadcast_address in outer


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> list[Range]:
    left = list(ranges)
    for hole in holes:
        left = [part for each in left for part in _around(each, hole)]
    return left


def _around(whole: Range, hole: Range) -> list[Range]:
    if within(whole, hole):
        return []
    return (
        [part for half in whole.subnets() for part in _around(half, hole)] if within(hole, whole) else [whole]
    )
