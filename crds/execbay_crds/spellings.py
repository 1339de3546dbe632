"""The forms in which a program may repeat a secret. Pure."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus


def encodings(value: bytes) -> Iterator[bytes]:
    yield from (base64.b64encode(value), base64.urlsafe_b64encode(value))
    for encoded in {quote(value), quote(value, safe=""), quote(value, safe="!*'()"), quote_plus(value)}:
        yield encoded.encode()
        yield re.sub("%..", lambda escape: escape[0].lower(), encoded).encode()
    yield json.dumps(value.decode(errors="replace"))[1:-1].encode()


def unaligned_base64(value: bytes) -> Iterator[bytes]:
    """Inside a longer text, such as `user:password`: the characters that depend on the value alone."""
    for before in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(before) + value)[(before * 8 + 5) // 6 : (before + len(value)) * 8 // 6]
