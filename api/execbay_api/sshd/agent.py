"""The two requests of the SSH agent protocol that a client needs. The key stays here, and only signs."""

from collections.abc import Callable, Mapping
from typing import NoReturn

import asyncssh
from asyncssh.packet import PacketDecodeError, SSHPacket, String, UInt32

from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.jail import AGENT_MESSAGE_BYTES

_FAILURE, _LIST, _LISTED, _SIGN, _SIGNED = (bytes([number]) for number in (5, 11, 12, 13, 14))
_RSA_BY_FLAGS = {2: b"rsa-sha2-256", 4: b"rsa-sha2-512"}


async def serve(
    channel: Channel, keys: Mapping[str, asyncssh.SSHKey], is_allowed: Callable[[str], bool]
) -> NoReturn:
    """`keys` are by reference, and each request asks again whether one may still be used."""
    while True:
        request = await channel.receive_block(AGENT_MESSAGE_BYTES)
        await channel.send_block(answer(request, {ref: key for ref, key in keys.items() if is_allowed(ref)}))


def answer(request: bytes, keys: Mapping[str, asyncssh.SSHKey]) -> bytes:
    if request == _LIST:
        listed = (String(key.public_data) + String(ref) for ref, key in keys.items())
        return _LISTED + UInt32(len(keys)) + b"".join(listed)
    if not request.startswith(_SIGN):
        return _FAILURE
    try:
        packet = SSHPacket(request[1:])
        public, data, flags = packet.get_string(), packet.get_string(), packet.get_uint32()
    except PacketDecodeError:
        return _FAILURE
    for key in keys.values():
        if key.public_data == public:
            algorithm = (
                _RSA_BY_FLAGS.get(flags, key.algorithm) if key.algorithm == b"ssh-rsa" else key.algorithm
            )
            return _SIGNED + String(key.sign(data, algorithm))
    return _FAILURE
