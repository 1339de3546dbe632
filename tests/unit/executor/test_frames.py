import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_executor.protocol.errors import ProtocolError
from execbay_executor.protocol.frames import HEADER, Decoder, Frame, FrameType, encode
from execbay_executor.protocol.limits import FRAME_BYTES

frames = st.builds(Frame, st.sampled_from(FrameType), st.integers(0, 2**32 - 1), st.binary(max_size=100))


def test_the_wire_format_is_fixed():
    assert encode(Frame(FrameType.DATA, 258, b"hi")) == b"\x03\0\0\x01\x02\0\0\0\x02hi"


@given(st.lists(frames), st.integers(1, 64))
def test_it_does_not_matter_where_the_bytes_are_cut(sent, size):
    wire, decoder = b"".join(map(encode, sent)), Decoder()

    assert [frame for at in range(0, len(wire), size) for frame in decoder.feed(wire[at : at + size])] == sent


@given(st.lists(frames), st.binary())
def test_garbage_gives_frames_that_were_sent_or_a_protocol_error(sent, garbage):
    wire = b"".join(map(encode, sent)) + garbage
    with contextlib.suppress(ProtocolError):
        assert wire.startswith(b"".join(map(encode, Decoder().feed(wire))))


def test_a_giant_frame_is_refused_by_its_header():
    with pytest.raises(ProtocolError, match="over the limit"):
        Decoder().feed(HEADER.pack(FrameType.DATA, 1, FRAME_BYTES + 1))
