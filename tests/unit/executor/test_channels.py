import asyncio
import contextlib
import functools

import pytest

from execbay_executor.protocol.channels import Multiplexer
from execbay_executor.protocol.errors import ProtocolError, RefusalError, StreamError
from execbay_executor.protocol.frames import Frame, FrameType, encode
from execbay_executor.protocol.limits import CHANNELS, FRAME_BYTES, WINDOW_BYTES


def in_a_loop(test):
    return functools.wraps(test)(lambda **arguments: asyncio.run(asyncio.wait_for(test(**arguments), 10)))


@contextlib.asynccontextmanager
async def connected():
    """A caller's end, and the channels that arrive at the supervisor's."""

    async def carry(source, sink):
        while True:
            sink.feed(await source.outgoing())

    arrived = asyncio.Queue()
    caller, supervisor = Multiplexer(), Multiplexer(lambda _, channel: arrived.put_nowait(channel))
    async with asyncio.TaskGroup() as group:
        wires = [group.create_task(carry(caller, supervisor)), group.create_task(carry(supervisor, caller))]
        yield caller, arrived
        for wire in wires:
            wire.cancel()


async def receive_all(channel):
    data = b""
    while piece := await channel.receive():
        data += piece
    return data


@in_a_loop
async def test_a_channel_that_nobody_reads_holds_up_only_itself():
    async with connected() as (caller, arrived):
        slow, quick = caller.open("slow"), caller.open("quick")
        far_slow, far_quick = await arrived.get(), await arrived.get()
        data = bytes(range(256)) * (WINDOW_BYTES // 100)
        flood = asyncio.create_task(far_slow.send(data))
        flood.add_done_callback(lambda _: far_slow.close())

        for number in range(20):
            await far_quick.send_message({"number": number})
            assert await quick.receive_reply() == {"number": number}
        assert not flood.done()
        assert await receive_all(slow) == data


@in_a_loop
async def test_a_refusal_is_read_although_the_peer_stopped_listening():
    async with connected() as (caller, arrived):
        channel = caller.open("upload")
        with await arrived.get() as far:
            await far.refuse(RefusalError("disk_full", "No room."))
            far.close()

        with pytest.raises(StreamError):
            await channel.send(bytes(2 * WINDOW_BYTES))
        with pytest.raises(RefusalError, match="No room"):
            await channel.receive_reply()


@in_a_loop
async def test_a_stream_that_ends_early_is_never_an_end_of_data():
    caller = Multiplexer()
    channel = caller.open("download")
    caller.feed(encode(Frame(FrameType.DATA, 1, b"half")))
    caller.fail(StreamError("gone"))

    with pytest.raises(StreamError):
        await receive_all(channel)


@pytest.mark.parametrize(
    "frames",
    [
        [Frame(FrameType.DATA, 1, b"abc"), Frame(FrameType.CLOSE, 1, (4).to_bytes(8))],
        [Frame(FrameType.DATA, 1, bytes(FRAME_BYTES))] * (WINDOW_BYTES // FRAME_BYTES + 1),
        [Frame(FrameType.CLOSE, 1, bytes(8)), Frame(FrameType.DATA, 1, b"late")],
        [Frame(FrameType.CREDIT, 1, (1).to_bytes(8))],
        [Frame(FrameType.OPEN, 2, b"anything")],
        [Frame(FrameType.PING)],
        [Frame(FrameType.HELLO, 0, b"[]")],
        [Frame(FrameType.HELLO, 0, b"[" * 100_000)],
    ],
    ids=["short", "past its credit", "after close", "past a window", "open", "ping", "no object", "deep"],
)
def test_a_supervisor_that_breaks_the_rules_is_caught(frames):
    caller = Multiplexer()
    caller.open("any")

    with pytest.raises(ProtocolError):
        caller.feed(b"".join(map(encode, frames)))


@in_a_loop
async def test_a_peer_that_grants_without_reading_fills_no_memory():
    caller = Multiplexer()
    upload = asyncio.create_task(caller.open("upload").send(bytes(3 * WINDOW_BYTES)))
    await asyncio.sleep(0)
    caller.feed(encode(Frame(FrameType.CREDIT, 1, WINDOW_BYTES.to_bytes(8))))
    await asyncio.sleep(0)

    assert len(await caller.outgoing()) < WINDOW_BYTES + FRAME_BYTES
    upload.cancel()


def test_open_channels_are_capped():
    caller = Multiplexer()
    channels = [caller.open("wait") for _ in range(CHANNELS)]

    with pytest.raises(RefusalError):
        caller.open("wait")
    with channels[0]:
        pass
    assert caller.open("wait")
