"""Pages of a list. A token is the last item's place in the order, so a deletion makes none skip. Pure."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TypeVar

from execbay_api.e2b.control.models import Page

T = TypeVar("T")


def place(moment: datetime, name: str) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S%f}-{name}"


def page_of(
    items: Iterable[T], place_of: Callable[[T], str], page: Page, newest_first: bool = True
) -> tuple[list[T], str | None]:
    """With the next page's token."""
    ordered = sorted(items, key=place_of, reverse=newest_first)
    if last := page.next_token:
        ordered = [
            each for each in ordered if (place_of(each) < last if newest_first else place_of(each) > last)
        ]
    shown = ordered[: page.limit]
    return shown, place_of(shown[-1]) if len(ordered) > page.limit else None
