import asyncio
import base64
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from execbay_api.features.commands.models import Page
from execbay_api.features.commands.replies import as_text
from execbay_api.mcp import paging
from execbay_api.mcp.replies import clipped, fits

MOST = 600
PIECES = st.sampled_from([b"a", b"\1", b'"', b"\xff", b"\xf0\x9f", "é".encode(), "🎉".encode()])


def page_of(data, offset, **fields):
    return Page(
        id="id",
        boot_id="boot",
        state="exited",
        ended_at=datetime.now(UTC),
        output=as_text(data[max(0, offset - 3) : offset], data[offset:], True),
        output_base64=base64.b64encode(data[offset:]).decode(),
        offset=offset,
        next_offset=len(data),
        available_offset=len(data),
        **fields,
    )


@settings(deadline=None, max_examples=40)
@given(st.lists(PIECES, min_size=200, max_size=400).map(b"".join))
def test_small_pages_add_up_wherever_they_are_cut(data):
    text, offset = "", 0
    while offset < len(data):
        structured, shown, _ = asyncio.run(paging.command(page_of(data, offset), MOST, None))
        assert fits(shown, MOST)
        assert base64.b64decode(structured["output_base64"]) == data[offset : shown["next_offset"]]
        text, offset = text + shown["output"], shown["next_offset"]

    assert text == data.decode(errors="replace")


def test_a_supervisor_with_one_size_of_page_gives_a_model_both_streams_in_one():
    whole = page_of(b"a" * 5000, 0, stdout="a" * 5000, stderr="")

    async def read_again(offset, size):
        return whole

    structured, shown, _ = asyncio.run(paging.command(whole, MOST, read_again))

    assert (fits(shown, MOST), shown["output"]) == (True, "a" * shown["next_offset"])
    assert structured == whole.model_dump(mode="json")


def test_a_model_is_not_told_to_poll_a_command_that_waits_for_input():
    page = page_of(b"Name? ", 0, waiting_for_input=True).model_copy(update={"state": "running"})

    assert "exec_input" in asyncio.run(paging.command(page, 4096, None)).shown["read_on"]


def test_what_has_no_pages_is_clipped_and_says_so():
    shorter = clipped({"error": "code", "message": "\1" * 9000, "items": [{"a": "b"}] * 9000}, MOST)

    assert (fits(shorter, MOST), shorter["error"], shorter["clipped"]) == (True, "code", True)
