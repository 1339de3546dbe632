from typing import Annotated, Literal

from pydantic import BaseModel, Field

from execbay_api.core.fields import Lowered, ReplyBody, RequestBody, Time

PortNumber = Annotated[int, Field(ge=1, le=65535)]
Access = Literal["private", "link"]


class PortRequest(RequestBody):
    port: PortNumber
    """Where the server listens. Loopback is enough."""
    access: Access = "private"
    """`private` wants a key, or a browser that has signed in. With `link`, the URL is enough."""
    expires_in: Annotated[int, Field(ge=1, le=604800)] | None = None
    """Seconds until the URL stops working; by default a day, and an hour for a link."""
    keep_host: bool = False
    """Shows the application the URL's own host name, and not localhost."""


class Port(ReplyBody):
    id: str
    url: str
    port: int
    access: Annotated[Access, Lowered]
    keep_host: bool
    expires_at: Time
    listening: bool | None
    """Whether a server is there now; null if the executor could not be asked."""


class Listener(ReplyBody):
    port: PortNumber
    address: Annotated[str, Field(pattern=r"^[0-9a-f.:]{2,45}$")]


class Listeners(BaseModel):
    """The supervisor's reply, which the agent could have forged."""

    listeners: Annotated[list[Listener], Field(max_length=1000)]


class PortList(ReplyBody):
    ports: list[Port]
    listening: list[Listener]
    """The servers that a port or a forward can reach. None while the executor is off."""
