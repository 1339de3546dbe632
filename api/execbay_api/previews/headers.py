"""What is changed in the headers that pass between a visitor and an application. Pure."""

import base64
import re
from typing import NamedTuple

Headers = list[tuple[bytes, bytes]]

KEY_HEADER = b"x-execbay-key"

# A browser trims the space before a name, and takes `__host-` in any case.
_OUR_COOKIE = re.compile(
    rb"[\s=]*(__host-execbay|execbay_(files|console|session|attempt)\s*=)", re.IGNORECASE
)
_OUR_KEY = re.compile(rb"x[ab](_[a-z0-9][-a-z0-9]{0,62}){2}_[!-~]+")
# A sandbox's tokens, and an account's key in E2B's form. Applications use some of their headers too.
_FOR_SANDBOXES = re.compile(rb"x[st](_[0-9a-f]{32}){2}_[0-9a-f]{40}|e2b_78615f[0-9a-f]+")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_FOR_ONE_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"te", b"trailer", b"upgrade"}
_NOT_FOR_APPLICATIONS = _FOR_ONE_HOP | {
    *(b"host", b"expect", b"proxy-authorization", b"http2-settings", KEY_HEADER),
    *(b"forwarded", b"x-real-ip", b"x-original-url", b"x-original-uri"),
}
_NOT_FOR_VISITORS = _FOR_ONE_HOP | {
    *(b"transfer-encoding", b"date", b"origin-agent-cluster"),
    # These reach past one origin: to the cookies of the whole domain, and to how its hosts are dialled.
    *(b"clear-site-data", b"alt-svc", b"nel"),
}


class Names(NamedTuple):
    """A preview's origin, as its visitor knows it and as its application does."""

    outer: bytes
    inner: bytes

    @classmethod
    def of(cls, origin: str, port: int, keep_host: bool) -> "Names":
        """Development servers refuse a host name that they don't know, but all of them know localhost."""
        return cls(origin.encode(), origin.encode() if keep_host else b"http://localhost:%d" % port)


def is_foreign(method: str, fields: dict[bytes, bytes], origin: bytes) -> bool:
    """Whether a page of another origin caused the request, other than by leading the visitor here.

    SameSite can't tell, since to a browser all previews are one site.
    """
    if is_page_load(method, fields):
        return False
    if site := fields.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    return fields.get(b"origin", origin) != origin


def is_page_load(method: str, fields: dict[bytes, bytes]) -> bool:
    return method == "GET" and fields.get(b"sec-fetch-dest") == b"document"


def key_in(authorization: bytes) -> str | None:
    """One of our API keys, as a Bearer token or in Basic. All else is the application's own."""
    scheme, _, credential = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            credential = base64.b64decode(credential).replace(b":", b" ", 1)
        except ValueError:
            return None
    words = (credential or scheme).split()
    return next((word.decode() for word in words if _OUR_KEY.fullmatch(word)), None)


def has_control_character(value: bytes) -> bool:
    return _CONTROL.search(value) is not None


def cookie(headers: Headers, name: bytes) -> str:
    pairs = (pair.partition(b"=") for key, line in headers if key == b"cookie" for pair in line.split(b";"))
    return next((value.decode("latin-1") for key, _, value in pairs if key.strip(b" ") == name), "")


def for_application(headers: Headers, names: Names, client: str, with_cookies: bool) -> Headers:
    scheme, _, host = names.outer.partition(b"://")
    passed = [(b"host", names.inner.partition(b"://")[2])]
    for name, value in headers:
        if name in _NOT_FOR_APPLICATIONS or name.startswith(b"x-forwarded-"):
            continue
        if name == b"cookie":
            value = b"; ".join(each.strip() for each in value.split(b";") if not _OUR_COOKIE.match(each))
            if not (value and with_cookies):
                continue
        elif (name in (b"authorization", b"x-api-key") and key_in(value)) or _FOR_SANDBOXES.search(value):
            continue
        elif name in (b"origin", b"referer", b"destination"):
            value = _moved(value, names.outer, names.inner)
        passed.append((name, value))
    forwarded = {b"x-forwarded-host": host, b"x-forwarded-proto": scheme, b"x-forwarded-for": client.encode()}
    return [*passed, *((name, value) for name, value in forwarded.items() if value)]


def for_visitor(headers: Headers, names: Names, port: int, with_cookies: bool) -> Headers:
    # Without it, two previews could set `document.domain` and become one origin.
    passed = [(b"origin-agent-cluster", b"?1")]
    is_chunked = any(name == b"transfer-encoding" for name, _ in headers)
    for name, value in headers:
        # nginx, in front of us, would take these as orders.
        if name in _NOT_FOR_VISITORS or (name.startswith(b"x-accel-") and name != b"x-accel-buffering"):
            continue
        if name == b"content-length" and is_chunked:
            continue
        if name == b"set-cookie":
            if not with_cookies or _OUR_COOKIE.match(value):
                continue
            value = _for_this_host(value)
        elif name in (b"location", b"access-control-allow-origin"):
            for host in (b"localhost", b"127.0.0.1", b"0.0.0.0", b"[::1]"):
                for scheme in (b"http", b"https"):
                    value = _moved(value, b"%s://%s:%d" % (scheme, host, port), names.outer)
        passed.append((name, value))
    return passed


def _for_this_host(set_cookie: bytes) -> bytes:
    pair, *attributes = set_cookie.split(b";")
    kept = [each for each in attributes if each.partition(b"=")[0].strip().lower() != b"domain"]
    return b";".join([pair, *kept])


def _moved(url: bytes, old: bytes, new: bytes) -> bytes:
    rest = url[len(old) :]
    return new + rest if url.startswith(old) and rest[:1] in (b"", b"/", b"?", b"#") else url
