from typing import Annotated

from pydantic import ConfigDict, Field

from execbay_api.core.fields import ReplyBody, RequestBody, Time

DEFAULT_SECONDS = 12 * 3600
LONGEST_SECONDS = 366 * 24 * 3600


class AccessWish(RequestBody):
    model_config = ConfigDict(json_schema_extra={"examples": [{"public_key": "ssh-ed25519 AAAA…"}]})

    public_key: Annotated[str, Field(max_length=16384)] | None = None
    """The content of a .pub file. Without it a pair is made, and its private half is returned once."""
    expires_in: Annotated[int, Field(ge=1, le=LONGEST_SECONDS)] = DEFAULT_SECONDS
    """Seconds for which the key should work. It ends sooner if your permission does."""


class SSHAccess(ReplyBody):
    session_id: str
    host: str
    port: int | None
    """Drawn at each start of the executor, so read it again after one. Null while it is off."""
    user: str
    """The name to log in with."""
    host_key_line: str | None
    """A line for known_hosts. Never accept another key."""
    public_key: str
    fingerprint: str
    expires_at: Time


class NewSSHAccess(SSHAccess):
    private_key: str | None
    """Only if you sent no key. It is not stored, so this is the one time that you get it."""


class SSHAccessList(ReplyBody):
    sessions: list[SSHAccess]
