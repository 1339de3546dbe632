"""The TCP servers of the pod, as /proc/net shows them."""

import contextlib
import socket
import sys
from typing import NamedTuple

from execbay_executor.protocol.jail import JAIL_USER

_LISTENING = "0A"
_TABLES = {"/proc/net/tcp": socket.AF_INET, "/proc/net/tcp6": socket.AF_INET6}
# `::` takes IPv4 too unless the server has turned that off, and a pod may have no IPv6.
_WAYS_TO_ANY = {"0.0.0.0": ["127.0.0.1"], "::": ["127.0.0.1", "::1"], "::1": ["::1"]}


class Listener(NamedTuple):
    port: int
    address: str
    user: int

    @property
    def is_a_jails(self) -> bool:
        """A jail shares the pod's loopback, and can't leave its user."""
        return self.user == JAIL_USER

    @property
    def loopback_addresses(self) -> list[str]:
        """Empty if it listens only on the pod's own address."""
        return [self.address] if self.address.startswith("127.") else _WAYS_TO_ANY.get(self.address, [])


def read() -> list[Listener]:
    found = []
    for path, family in _TABLES.items():
        with contextlib.suppress(FileNotFoundError), open(path) as table:
            rows = (row.split() for row in table if f" {_LISTENING} " in row)
            found += [parse(row, family) for row in rows if row[3] == _LISTENING]
    return sorted(set(found))


def parse(row: list[str], family: int) -> Listener:
    # An address is written as 32-bit words in the machine's byte order.
    address, _, port = row[1].partition(":")
    words = (int(address[start : start + 8], 16) for start in range(0, len(address), 8))
    text = socket.inet_ntop(family, b"".join(word.to_bytes(4, sys.byteorder) for word in words))
    return Listener(int(port, 16), text.removeprefix("::ffff:"), int(row[7]))
