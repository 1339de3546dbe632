"""Takes an upload's body apart as it comes: gzip, and the files of a form."""

import zlib
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_executor.protocol.limits import KIB

_PIECE_BYTES = 256 * KIB
_PART_HEAD_BYTES = 16 * KIB
# What browsers and httpx escape in a file's name.
_ESCAPES = {"%22": '"', "%0A": "\n", "%0D": "\r"}


async def gunzipped(body: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        async for data in body:
            while data:
                if inflater.eof:
                    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
                if piece := inflater.decompress(data, _PIECE_BYTES):
                    yield piece
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    except zlib.error as error:
        raise ApiError(Code.INVALID_REQUEST, f"The body is not valid gzip: {error}.") from None
    if not inflater.eof:
        raise ApiError(Code.INVALID_REQUEST, "The body ends in the middle of its gzip.")


class Part(NamedTuple):
    field: str
    file_name: str


class Form:
    """Ask for a part, then for its content, and so on."""

    def __init__(self, body: AsyncIterator[bytes], content_type: str) -> None:
        self._body = body
        # None is the end of a part.
        self._parsed: deque[Part | bytes | None] = deque()
        self._head = bytearray()
        self._has_ended = False
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise ApiError(Code.INVALID_HEADER, "Content-Type: a form needs a boundary.")
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._add_to_head(data[start:end].lower()),
                    "on_header_value": lambda data, start, end: self._add_to_head(data[start:end]),
                    "on_header_end": lambda: self._add_to_head(b"\n"),
                    "on_headers_finished": self._begin_part,
                    "on_part_data": lambda data, start, end: self._parsed.append(bytes(data[start:end])),
                    "on_part_end": lambda: self._parsed.append(None),
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise _malformed(str(error)) from None

    async def next_part(self) -> Part | None:
        while await self._has_more():
            if isinstance(each := self._parsed.popleft(), Part):
                return each
        return None

    async def content(self) -> AsyncGenerator[bytes, None]:
        """It raises unless the part ends properly."""
        while await self._has_more() and isinstance(each := self._parsed.popleft(), bytes):
            if each:
                yield each

    async def _has_more(self) -> bool:
        while not (self._parsed or self._has_ended):
            if not (chunk := await anext(self._body, b"")):
                raise _malformed("it ends before its last boundary")
            try:
                self._parser.write(chunk)
            except FormParserError as error:
                raise _malformed(str(error)) from None
        return bool(self._parsed)

    def _add_to_head(self, data: bytes) -> None:
        self._head += data
        if len(self._head) > _PART_HEAD_BYTES:
            raise _malformed(f"a part's headers are over {_PART_HEAD_BYTES // KIB} KiB")

    def _begin_part(self) -> None:
        name, lines = b"content-disposition", bytes(self._head).split(b"\n")
        self._head.clear()
        disposition = next((line.removeprefix(name) for line in lines if line.startswith(name)), b"")
        options = parse_options_header(disposition)[1]
        file_name = options.get(b"filename", b"").decode(errors="replace")
        for escape, character in _ESCAPES.items():
            file_name = file_name.replace(escape, character)
        self._parsed.append(Part(options.get(b"name", b"").decode(errors="replace"), file_name))

    def _end(self) -> None:
        self._has_ended = True


def _malformed(cause: str) -> ApiError:
    return ApiError(Code.INVALID_REQUEST, f"The form is malformed: {cause[:200]}.")
