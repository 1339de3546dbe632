"""The pod's routes, as /proc shows them."""

import sys
from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_address
from pathlib import Path
from typing import NamedTuple

# What container runtimes call the interface of the pod's own address.
_USUAL_INTERFACE = "eth0"
_UP, _REJECT, _LOCAL = 0x1, 0x200, 0x80000000


class Route(NamedTuple):
    destination: IPv4Network | IPv6Network
    interface: str
    metric: int
    flags: int

    @property
    def leads_out(self) -> bool:
        is_usable = self.flags & (_UP | _REJECT | _LOCAL) == _UP and self.interface not in ("lo", "*")
        # Every IPv6 interface has such routes.
        is_automatic = self.destination.version == 6 and (
            self.destination.is_link_local or self.destination.is_multicast
        )
        return is_usable and not is_automatic


def read(folder: Path = Path("/proc/net")) -> list[Route]:
    return [*_ipv4(_rows(folder / "route")[1:]), *_ipv6(_rows(folder / "ipv6_route"))]


def has_second_way_out(routes: list[Route], probed: list[str]) -> bool:
    """Whether a route leads out of another interface than those on which these addresses are dialled."""
    outward = sorted(
        (each for each in routes if each.leads_out),
        key=lambda each: (-each.destination.prefixlen, each.metric),
    )
    chosen = (next((each for each in outward if ip_address(to) in each.destination), None) for to in probed)
    # gVisor shows no IPv6 routes.
    tested = {each.interface if each else _USUAL_INTERFACE for each in chosen}
    return any(each.interface not in tested for each in outward)


def _rows(table: Path) -> list[list[str]]:
    try:
        return [line.split() for line in table.read_text().splitlines() if line.strip()]
    except FileNotFoundError:
        # The kernel lacks that family.
        return []


def _ipv4(rows: list[list[str]]) -> Iterator[Route]:
    for interface, destination, _, flags, _, _, metric, mask, *_ in rows:
        address, length = int(destination, 16).to_bytes(4, sys.byteorder), int(mask, 16).bit_count()
        yield Route(IPv4Network((address, length), strict=False), interface, int(metric), int(flags, 16))


def _ipv6(rows: list[list[str]]) -> Iterator[Route]:
    for destination, length, _, _, _, metric, _, _, flags, *interface in rows:
        network = IPv6Network((int(destination, 16), int(length, 16)), strict=False)
        yield Route(network, interface[0] if interface else "*", int(metric, 16), int(flags, 16))
