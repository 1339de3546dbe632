from typing import Annotated

from pydantic import Field

from execbay_api.core.fields import ReplyBody, RequestBody, Time


class LinkRequest(RequestBody):
    path: Annotated[str, Field(min_length=1)]
    """A file, relative to /workspace."""
    expires_in: Annotated[int, Field(ge=60, le=604800)] = 3600
    """Seconds until the link stops working."""


class Link(ReplyBody):
    id: str
    url: str
    """Anyone who has it can download whatever is at `path`."""
    path: str
    expires_at: Time | None
    declared: bool
    """It was made with kubectl or from Git, and can be removed only there."""


class LinkList(ReplyBody):
    links: list[Link]
