"""WebDAV's XML, in and out. Pure."""

import time
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, register_namespace, tostring

from defusedxml import ElementTree

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.dav.locks import Lock
from execbay_api.features.files.models import Space, Stat
from execbay_api.web.file_headers import last_modified

CONTENT_TYPE = "application/xml; charset=utf-8"
DECLARATION = b'<?xml version="1.0" encoding="utf-8"?>'
MULTISTATUS_START = DECLARATION + b'<D:multistatus xmlns:D="DAV:">'
MULTISTATUS_END = b"</D:multistatus>"

_DEEPEST = 32
_PROPERTIES = 100


def dav(name: str) -> str:
    return "{DAV:}" + name


WINDOWS = "{urn:schemas-microsoft-com:}"
WINDOWS_MODIFIED = WINDOWS + "Win32LastModifiedTime"
QUOTA_PROPERTIES = {dav("quota-available-bytes"), dav("quota-used-bytes")}
LIVE_PROPERTIES = QUOTA_PROPERTIES | {
    dav(name)
    for name in (
        *("resourcetype", "getlastmodified", "getetag", "getcontentlength", "getcontenttype"),
        *("supportedlock", "lockdiscovery"),
    )
}


class Question(NamedTuple):
    """What a PROPFIND asks for: these properties or else all, with or without their values."""

    names: list[str] | None = None
    values: bool = True


def parse(body: bytes, root_name: str) -> Element:
    try:
        root: Element = ElementTree.fromstring(body, forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise ApiError(Code.INVALID_XML, f"The body is not plain, well-formed XML: {error}") from None
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for element in level for child in element]
    if root.tag != dav(root_name) or level:
        raise ApiError(
            Code.INVALID_XML, f"The body must be a DAV: {root_name}, at most {_DEEPEST} levels deep."
        )
    return root


def parse_question(body: bytes) -> Question:
    if not body:
        return Question()
    root = parse(body, "propfind")
    if (wanted := root.find(dav("prop"))) is None:
        return Question(values=root.find(dav("propname")) is None)
    if len(wanted) > _PROPERTIES:
        raise ApiError(Code.INVALID_XML, f"A PROPFIND may name {_PROPERTIES} properties.")
    return Question([element.tag for element in wanted])


def stored_properties(stored: bytes) -> dict[str, Element]:
    """The agent can write the attribute too, so one that is not ours counts as empty."""
    try:
        return {element.tag: element for element in parse(stored, "prop")} if stored else {}
    except ApiError:
        return {}


def node(name: str, *children: Element, text: str | None = None) -> Element:
    element = Element(dav(name))
    element.extend(children)
    element.text = text
    return element


def serialize(element: Element) -> bytes:
    return tostring(element, encoding="unicode").encode()


def lock_discovery(locks: Iterable[Lock], root_url: str) -> Element:
    discovery = node("lockdiscovery")
    for lock in locks:
        active = SubElement(discovery, dav("activelock"))
        active.extend(_lock_kind(lock.shared))
        active.append(node("depth", text="infinity" if lock.deep else "0"))
        active.extend(stored_properties(lock.owner.encode()).values())
        active.append(node("timeout", text=f"Second-{max(0, round(lock.ends_at - time.time()))}"))
        active.append(node("locktoken", node("href", text=lock.token)))
        active.append(node("lockroot", node("href", text=root_url + lock.root)))
    return discovery


def answer(question: Question, href: str, stat: Stat, discovery: Element, space: Space | None) -> bytes:
    live = [
        node("resourcetype", *([node("collection")] if stat.type == "folder" else [])),
        node("getlastmodified", text=last_modified(stat)),
        node("getetag", text=stat.etag),
        node("supportedlock", *(node("lockentry", *_lock_kind(shared)) for shared in (False, True))),
        discovery,
    ]
    if stat.type == "file":
        live += [
            node("getcontentlength", text=str(stat.size)),
            node("getcontenttype", text="application/octet-stream"),
        ]
    elif space:
        live += [
            node("quota-available-bytes", text=str(space.available)),
            node("quota-used-bytes", text=str(space.used)),
        ]
    known = stored_properties(stat.properties) | {element.tag: element for element in live}
    # A stored one would hide every later change.
    if WINDOWS_MODIFIED in known or WINDOWS_MODIFIED in (question.names or ()):
        known[WINDOWS_MODIFIED] = Element(WINDOWS_MODIFIED)
        known[WINDOWS_MODIFIED].text = last_modified(stat)
    names = list(known) if question.names is None else question.names
    found = [known[name] if question.values else Element(name) for name in names if name in known]
    return response(href, {200: found, 404: [Element(name) for name in names if name not in known]})


def response(href: str, by_status: Mapping[int, list[Element]]) -> bytes:
    groups = [
        node(
            "propstat",
            node("prop", *elements),
            node("status", text=f"HTTP/1.1 {code} {HTTPStatus(code).phrase}"),
        )
        for code, elements in by_status.items()
        if elements
    ]
    return serialize(node("response", node("href", text=href), *groups))


def _lock_kind(shared: bool) -> list[Element]:
    return [node("lockscope", node("shared" if shared else "exclusive")), node("locktype", node("write"))]


# Some clients look for this very prefix.
register_namespace("D", "DAV:")
