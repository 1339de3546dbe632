"""Whom a call is for."""

import base64
from typing import Annotated

from fastapi import Request
from pydantic import Field

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import NoNul

# Where the image has no such user, it is root.
USUAL_USER = "user"
_NAME_CHARACTERS = 256

Path = Annotated[str, Field(max_length=4096), NoNul]
UserName = Annotated[str, Field(max_length=_NAME_CHARACTERS), NoNul]


def named_user(request: Request) -> str | None:
    """The SDKs name one as Basic authentication does, with no password."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        name = base64.b64decode(encoded, validate=True).decode().partition(":")[0]
    except ValueError:
        raise ApiError(Code.INVALID_HEADER, "Authorization: this is not Base64 of UTF-8.") from None
    if len(name) > _NAME_CHARACTERS:
        raise ApiError(
            Code.INVALID_HEADER, f"Authorization: a name has at most {_NAME_CHARACTERS} characters."
        )
    return name or None
