"""Whether a request fits a credential's rules, however the real server reads it. Pure."""

import functools
import re
import unicodedata
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from fnmatch import fnmatchcase
from typing import get_args
from urllib.parse import unquote, unquote_plus, unquote_to_bytes

from execbay_crds.credential import Credential, Method, Rule
from execbay_gateway.credentials.refusal import RefusalError

_METHODS = get_args(Method)
_DECODINGS = 3
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_REROUTES = ("x-original-url", "x-rewrite-url", "x-original-uri", "x-original-method")
# PHP reads a dot or a space in a name as an underscore, and Google's APIs have $httpMethod.
_OVERRIDE_NAME = r"(?:[_.$ ](?:http)?method|x-http-method(?:-override)?|x-method-override)"
_IN_QUERY = re.compile(rf"(?:^|[&;]) *{_OVERRIDE_NAME}(?:[=\[&]|$)", re.IGNORECASE)
_IN_FORM = re.compile(
    rf"""[&;] {{0,16}}{_OVERRIDE_NAME}[=\[]|name\*? ?= ?(?:"|'|utf-8'')?{_OVERRIDE_NAME}["';\[\s]""".encode(),
    re.IGNORECASE,
)
# More than the longest match of that, with every byte escaped.
_OVERLAP = 256


def check(credential: Credential, method: str, path: str, query: str, header_names: Iterable[str]) -> None:
    """`path` and `query` are as they were sent, and as they will be sent on."""
    readings = _readings(path)
    if readings is None or "#" in path + query:
        message = "The path has a dot segment, two slashes in a row, a control character or a broken escape."
        raise RefusalError(400, "invalid_path", message)
    if method not in _METHODS:
        raise RefusalError(405, "method_not_allowed", f"A credential carries only {', '.join(_METHODS)}.")
    names = {name.lower().replace("_", "-") for name in header_names}
    if not names.isdisjoint(_REROUTES):
        raise _overridden()
    if credential.allow is None:
        return
    if not names.isdisjoint(_OVERRIDES) or _IN_QUERY.search(unquote_plus(query)):
        raise _overridden()
    if not any(_fits(rule, method, readings) for rule in credential.allow):
        allowed = "; ".join(f"{', '.join(each.methods or ['any'])} {each.path}" for each in credential.allow)
        message = f"No rule of the credential {credential.name} allows this. It has: {allowed or 'none'}."
        raise RefusalError(403, "not_allowed", message)


def may_hide_a_method(credential: Credential, method: str, content_type: str) -> bool:
    """Rails and Laravel take `_method` from a posted form, and Rails also from a body with no type."""
    is_form = not content_type or any(word in content_type.lower() for word in ("form", "multipart"))
    return credential.allow is not None and method == "POST" and is_form


async def without_override(form: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """The server never gets the piece that completes such a field, so it never has a whole request."""
    before = b"&"
    async for piece in form:
        text = before + piece
        if _IN_FORM.search(unquote_to_bytes(text.replace(b"+", b" "))):
            raise _overridden()
        before = text[-_OVERLAP:]
        yield piece


def _overridden() -> RefusalError:
    return RefusalError(400, "override_refused", "A request can't name another method or URL than its own.")


@functools.lru_cache(maxsize=256)
def _readings(path: str) -> list[list[str]] | None:
    """The segments as a strict server sees them, as a lax one does, and as one that drops `;…` too."""
    if "//" in path or not path.isascii():
        return None
    try:
        strict, text = [unquote(each, errors="strict") for each in path.split("/")[1:]], path
        for _ in range(_DECODINGS):
            text = unicodedata.normalize("NFKC", unquote(text, errors="strict"))
    except UnicodeError:
        return None
    if unquote(text) != text or re.search(r"[\x00-\x1f\x7f]|%u[0-9a-fA-F]{4}", text):
        return None
    text = text.replace("\\", "/")
    lax = text.split("/")[1:]
    cut = [each.partition(";")[0] for each in re.split("[?#]", text)[0].split("/")[1:]]
    bare = [each.partition(";")[0] for each in lax]
    if text.startswith("//") or any(each and not each.strip(". ") for each in (*bare, *cut)):
        return None
    return [each or [""] for each in (strict, lax, cut)]


def _fits(rule: Rule, method: str, readings: list[list[str]]) -> bool:
    methods = _METHODS if rule.methods is None else rule.methods
    if method not in methods and not (method == "HEAD" and "GET" in methods):
        return False
    patterns = _readings(rule.path)
    return patterns is not None and all(map(_matches, patterns, readings))


def _matches(pattern: list[str], segments: list[str]) -> bool:
    if pattern[-1] == "*" and len(segments) >= len(pattern):
        pattern = pattern[:-1]
    elif len(segments) != len(pattern):
        return False
    return all(
        fnmatchcase(segment, re.sub(r"[?\[]", r"[\g<0>]", wanted)) if segment else not wanted
        for segment, wanted in zip(segments, pattern, strict=False)
    )
