"""Which ciphers a client is offered.

The client's order decides, and most put CTR before GCM, though it costs asyncssh several times as much. So
the server waits for the client's offer, and names CTR only to one that has no GCM.
"""

import asyncio

import asyncssh
from asyncssh.packet import PacketDecodeError, SSHPacket

_QUICK = ["aes128-gcm@openssh.com", "aes256-gcm@openssh.com"]
CIPHERS = [*_QUICK, "aes128-ctr", "aes192-ctr", "aes256-ctr"]
MACS = ["hmac-sha2-256-etm@openssh.com", "hmac-sha2-512-etm@openssh.com", "hmac-sha2-256", "hmac-sha2-512"]

# A client may in turn wait for the server's offer.
_OFFER_SECONDS = 1
_OPENING_BYTES = 36 * 1024
# The packet's length, that of its padding, its type and its cookie.
_BEFORE_THE_LISTS = 4 + 1 + 1 + 16


class Connection(asyncssh.SSHServerConnection):
    _opening: bytes | None = b""

    def data_received(self, data: bytes, datatype: asyncssh.DataType = None) -> None:
        if self._opening is None:
            super().data_received(data, datatype)
            return
        if not self._opening:
            asyncio.get_running_loop().call_later(_OFFER_SECONDS, self._begin)
        self._opening += data
        if (offers := _ciphers_in(self._opening)) or len(self._opening) > _OPENING_BYTES:
            quick = [each.encode() for each in _QUICK]
            if offers and all(set(offer) & set(quick) for offer in offers):
                self._enc_algs = quick
            self._begin()

    def _begin(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            super().data_received(opening)


def _ciphers_in(opening: bytes) -> list[list[bytes]] | None:
    """For each direction, from the KEXINIT that follows the version line; None until they have arrived."""
    packet = SSHPacket(opening.partition(b"\n")[2][_BEFORE_THE_LISTS:])
    try:
        # The first two are for the key exchange and the host key.
        return [list(packet.get_namelist()) for _ in range(4)][2:]
    except PacketDecodeError:
        return None
