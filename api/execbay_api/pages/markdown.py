"""An agent's Markdown as HTML in which nothing runs, and nothing loads but the workspace's own images."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from execbay_api.core.errors import ApiError
from execbay_api.features.files.paths import FilePath
from execbay_api.pages.agent_text import visible
from execbay_executor.protocol.limits import KIB, MIB

SOURCE_BYTES = 64 * KIB
_IMAGES = 20
# A table's missing cells are filled in, and a reference repeats its address, so both can multiply a source.
_CELLS = 50_000
_ADDRESS_CHARACTERS = MIB
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_NOT_A_PATH = re.compile(r"[a-z][-+.a-z0-9]*:|//|#|\?|\Z", re.IGNORECASE)

_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])

# The address of a file's page, or of its image. None where it has none.
AddressOf = Callable[[FilePath], str | None]


def rendered(source: str, folder: FilePath, page_of: AddressOf, image_of: AddressOf) -> Markup | None:
    """None if it is too large to be rendered."""
    lines = re.split(r"[\r\n]", source)
    if len(lines) * max((line.count("|") for line in lines), default=0) > _CELLS:
        return None
    blocks = _parser.parse(source)
    spans = [span for block in blocks for span in block.children or ()]
    if sum(len(_address(span)) for span in spans) > _ADDRESS_CHARACTERS:
        return None
    for block in blocks:
        _tame_block(block)
    images = 0
    for span in spans:
        address, span.attrs = _address(span), {}
        path = _resolved(folder, address)
        if span.type == "link_open" and _OUTSIDE.match(address):
            span.attrs = {"href": address, "rel": "noopener noreferrer nofollow", "target": "_blank"}
        elif span.type == "link_open" and path and (page := page_of(path)):
            span.attrs = {"href": page}
        elif span.type == "image" and path and images < _IMAGES and (image := image_of(path)):
            span.attrs, images = {"src": image, "loading": "lazy"}, images + 1
        elif span.type == "image":
            span.type, span.content = "text", f"[Image not loaded: {span.content or address[:200]}]"
    # An entity can spell a control character, so this comes last.
    return Markup(visible(_parser.renderer.render(blocks, _parser.options, {})))


def _address(span: Token) -> str:
    return str(span.attrs.get("href") or span.attrs.get("src") or "")


def _tame_block(block: Token) -> None:
    """The policy allows no style attribute, the classes are ours, and the page has its own h1."""
    block.info = ""
    if style := block.attrs.pop("style", None):
        block.attrs["class"] = f"align-{str(style).partition(':')[2]}"
    if block.type in ("heading_open", "heading_close"):
        block.tag = f"h{min(int(block.tag[1]) + 1, 6)}"


def _resolved(folder: FilePath, address: str) -> FilePath | None:
    if _NOT_A_PATH.match(address):
        return None
    named = unquote_to_bytes(re.split(r"[?#]", address, maxsplit=1)[0])
    try:
        return FilePath.from_typed(posixpath.normpath(posixpath.join(bytes(folder), named)))
    except ApiError:
        return None
