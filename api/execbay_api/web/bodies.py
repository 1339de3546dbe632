"""Reads a request's body within its limit."""

from typing import Any

import pydantic_core
from fastapi import Request
from starlette.datastructures import MutableHeaders

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.limits import BODY_BYTES
from execbay_executor.protocol.limits import MIB

_JSON = "application/json"
# A browser sends at least one of these with every POST, and `curl -d` none.
_BROWSERS_HEADERS = ("origin", "sec-fetch-site", "referer")


class JSONRequest(Request):
    """A request whose body has been read within the limit, and parsed."""

    _content = b""
    _parsed: Any = None

    @classmethod
    async def read(cls, original: Request) -> "JSONRequest":
        content, parsed = await read_json(original)
        request = cls(original.scope, original.receive)
        request._content, request._parsed = content, parsed
        return request

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._parsed


def has_body(request: Request) -> bool:
    return request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers


async def read_json(request: Request) -> tuple[bytes, Any]:
    """The body, and what it says."""
    is_typed = request.headers.get("content-type", "").partition(";")[0].strip().lower() == _JSON
    if not is_typed:
        # A page on another site can make a browser post a form, but never this type.
        if any(name in request.headers for name in _BROWSERS_HEADERS):
            raise _untyped()
        MutableHeaders(scope=request.scope)["content-type"] = _JSON
    content = await read_body(request, BODY_BYTES)
    try:
        # Unlike `json`, this refuses half a surrogate pair, which no file or process could be given.
        return content, pydantic_core.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        invalid = ApiError(Code.INVALID_JSON, f"The body is not valid JSON: {error}.")
        raise (invalid if is_typed else _untyped()) from None


async def read_body(request: Request, most: int) -> bytes:
    if int(request.headers.get("content-length", 0)) > most:
        raise _too_large(most)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise _too_large(most)
    return bytes(body)


def _untyped() -> ApiError:
    advice = "Send a JSON body with `Content-Type: application/json`. Files and archives go by PUT."
    return ApiError(Code.UNSUPPORTED_MEDIA_TYPE, advice)


def _too_large(most: int) -> ApiError:
    size = f"{most // MIB} MiB" if most >= MIB else f"{most} bytes"
    return ApiError(Code.BODY_TOO_LARGE, f"The body is over the limit of {size}.")
