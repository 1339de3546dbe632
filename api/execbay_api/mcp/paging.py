"""Small pages of a command's output, a job's output and lists."""

import base64
from collections.abc import Awaitable, Callable

from pydantic import BaseModel

from execbay_api.features.commands.models import Page
from execbay_api.features.commands.replies import as_text
from execbay_api.features.jobs.models import Job
from execbay_api.mcp.replies import Fields, Reply, fits, longest, reading_on
from execbay_executor.protocol.limits import KIB, LEAD_BYTES

# Some clients give a model the structured reply, which has a command's output as Base64 too.
OUTPUT_BYTES = 16 * KIB

_EXACT = {"output_base64", "stdout_base64", "stderr_base64"}
_APART = {"stdout", "stderr"}
# Room for a character that each stream carries over from the page before.
_SPLIT_SLACK_BYTES = 64

_BLOCKED = (
    "It waits for input. Send that or end it with exec_input, then call exec_read with offset={offset}. "
    'A command that is started with stdin="" never waits.'
)

ReadPage = Callable[[int, int], Awaitable[Page]]


async def command(page: Page, most: int, read_again: ReadPage) -> Reply:
    """`read_again` takes an offset and a size."""
    if fits(shown := _shown(page), most):
        return Reply(_told(page), shown)
    if page.stdout is None:
        page = _first_page(page, most)
        return Reply(_told(page), _shown(page))
    # Only the supervisor knows which stream each byte is from.
    combined = _first_page(page.model_copy(update=dict.fromkeys(_APART)), most - _SPLIT_SLACK_BYTES)
    again = await read_again(page.offset, combined.next_offset - page.offset)
    if (again.offset, again.next_offset) != (combined.offset, combined.next_offset):
        # An older supervisor has one size of page.
        return Reply(_told(page), _shown(combined))
    page = page.model_copy(update=again.model_dump(include={"output", "next_offset", *_APART, *_EXACT}))
    return Reply(_told(page), _shown(page))


def _first_page(page: Page, most: int) -> Page:
    data = base64.b64decode(page.output_base64)
    is_last = page.ended_at is not None and page.next_offset == page.available_offset

    def cut(length: int) -> Page:
        if length == len(data):
            return page
        # The page's first character may have begun before it, so its text is shortened, not made anew.
        rest = as_text(data[length - LEAD_BYTES : length], data[length:], is_last)
        return page.model_copy(
            update={
                "output": page.output[: len(page.output) - len(rest)],
                "output_base64": base64.b64encode(data[:length]).decode(),
                "next_offset": page.offset + length,
            }
        )

    return cut(longest(lambda length: _shown(cut(length)), len(data), most, LEAD_BYTES))


def _told(page: Page, leaving_out: set[str] | None = None) -> Fields:
    has_more = page.state == "running" or page.next_offset < page.available_offset
    fields = page.model_dump(mode="json", exclude=leaving_out)
    if page.waiting_for_input and page.next_offset == page.available_offset:
        return fields | {"read_on": _BLOCKED.format(offset=page.next_offset)}
    return reading_on(fields, "exec_read", "offset", page.next_offset if has_more else None)


def _shown(page: Page) -> Fields:
    return _told(page, _EXACT if page.stdout is None else {*_EXACT, "output"})


def job(whole: Job, offset: int | None, most: int) -> Reply:
    """A program that sends no offset knows of no pages, so its structured reply has all of the output."""
    fields = whole.model_dump(mode="json")

    def page(length: int) -> Fields:
        if length == len(whole.output):
            return fields
        output = whole.output[:length]
        following = (offset or 0) + len(output.encode())
        shorter = {**fields, "output": output, "next_offset": following}
        return reading_on(shorter, "executor_job", "offset", following)

    shown = page(longest(page, len(whole.output), most))
    return Reply(fields if offset is None else shown, shown)


def lists(reply: BaseModel, tool: str, names: tuple[str, ...], skip: int, most: int) -> Reply:
    """The items of the named lists count as one run. The structured reply has all that follow `skip`."""
    fields = reply.model_dump(mode="json")
    items = [(name, item) for name in names for item in fields[name] or []][skip:]

    def page(count: int) -> Fields:
        kept = {name: [item for of, item in items[:count] if of == name] for name in names if fields[name]}
        if count == len(items):
            return fields | kept
        return reading_on({**fields, **kept, "next_skip": skip + count}, tool, "skip", skip + count)

    return Reply(page(len(items)), page(longest(page, len(items), most)))
