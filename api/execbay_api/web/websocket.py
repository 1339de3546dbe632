"""The opening of a WebSocket, on a connection that `wire` hands over."""

from fastapi import Request
from websockets.utils import accept_key

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.web.wire import wire_of

_HEAD = (
    "HTTP/1.1 101 Switching Protocols\r\n"
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {}\r\n\r\n"
)


def accepting_head(request: Request, advice: str) -> bytes:
    key = request.headers.get("sec-websocket-key", "")
    if not (wire_of(request.scope).is_upgrade and key and key.isascii()):
        raise ApiError(Code.INVALID_HEADER, f"This route takes a WebSocket. {advice}")
    return _HEAD.format(accept_key(key)).encode()
