"""What the API makes of the kernels' server, or of whatever has taken its place."""

import itertools
import json

import pytest

from execbay_api.core.errors import ApiError
from execbay_api.features.kernels.conversation import LINE_BYTES, Conversation
from execbay_api.features.kernels.models import RESULT_BYTES, Count, Printed, ResultPiece


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


def hearing(chunks):
    chunks = iter(chunks)

    async def send(_):
        pass

    async def receive():
        return next(chunks, b"")

    return Conversation(send, receive)


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
async def test_events_are_the_same_however_the_bytes_are_cut(size):
    wire = b"\n\n" + line(type="count", count=1) + line(type="result", size=8) + b'{"a":\n1}'
    wire += b"\n" + line(type="stdout", text="é") + line(type="end")

    events = [each async for each in hearing(wire[n : n + size] for n in range(0, len(wire), size)).events()]

    pieces = [each for each in events if isinstance(each, ResultPiece)]
    assert b"".join(each.data for each in pieces) == b'{"a": 1}'
    assert [each.is_last for each in pieces] == [False] * (len(pieces) - 1) + [True]
    assert [each for each in events if each and each not in pieces] == [
        Count(type="count", count=1),
        Printed(type="stdout", text="é"),
    ]


@pytest.mark.parametrize(
    ("first", "repeated", "cause"),
    [
        (b"x", b"x" * 1000, "too long"),
        (line(type="stdout", text="x" * LINE_BYTES), b"", "too long"),
        (b"HTTP/1.1 400 Bad Request\r\n", b"", "malformed"),
        (line(type="stdout", text=1), b"", "malformed"),
        (line(type="result", size=RESULT_BYTES + 1), b"", "malformed"),
        (line(type="welcome"), b"", "out of place"),
        (line(type="result", size=9) + b"{", b"", "has ended"),
        (b"\n", line(type="stdout", text="x" * 100_000), "no end"),
        (b"\n", b"\n" * 2**20, "no end"),
    ],
    ids=range(9),
)
async def test_what_is_no_run_is_refused(first, repeated, cause):
    with pytest.raises(ApiError, match=cause):
        [each async for each in hearing(itertools.chain([first], itertools.repeat(repeated))).events() if 0]


@pytest.mark.parametrize(
    ("kind", "status"), [("invalid", 422), ("not_found", 404), ("too_many", 429), ("unauthorized", 409)]
)
async def test_the_server_chooses_among_few_statuses(kind, status):
    with pytest.raises(ApiError) as caught:
        await hearing([line(type="refusal", kind=kind, message="No.")]).ask("list")

    assert caught.value.status == status
