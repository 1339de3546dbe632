"""Frames: a type byte, a channel number, a length and that many bytes."""

import struct
from enum import IntEnum
from typing import NamedTuple

from execbay_executor.protocol.errors import ProtocolError
from execbay_executor.protocol.limits import FRAME_BYTES

# A supervisor outlives upgrades of its callers, so they must serve every version up to this one.
VERSION = 1

HEADER = struct.Struct(">BII")


class FrameType(IntEnum):
    HELLO = 1
    OPEN = 2
    DATA = 3
    CREDIT = 4
    CLOSE = 5
    RESET = 6
    PING = 7
    PONG = 8


class Frame(NamedTuple):
    type: FrameType
    channel: int = 0
    payload: bytes = b""


def encode(frame: Frame) -> bytes:
    return HEADER.pack(frame.type, frame.channel, len(frame.payload)) + frame.payload


class Decoder:
    """Turns bytes, cut anywhere, into frames. It holds back at most one unfinished frame."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes | memoryview) -> list[Frame]:
        self._unfinished += data
        frames = []
        position = 0
        with memoryview(self._unfinished) as view:
            while len(view) - position >= HEADER.size:
                type_byte, channel, length = HEADER.unpack_from(view, position)
                if not FrameType.HELLO <= type_byte <= FrameType.PONG:
                    raise ProtocolError(f"frame type {type_byte} is unknown")
                if length > FRAME_BYTES:
                    raise ProtocolError(f"a frame of {length} bytes is over the limit of {FRAME_BYTES}")
                start = position + HEADER.size
                if start + length > len(view):
                    break
                position = start + length
                frames.append(Frame(FrameType(type_byte), channel, bytes(view[start:position])))
        del self._unfinished[:position]
        return frames
