"""What the file browser shows of one file. It holds a bounded part, whatever the file's size."""

import asyncio
import codecs
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.reading import Reader
from execbay_api.pages import markdown
from execbay_executor.protocol.limits import KIB, MIB

TEXT_BYTES = 256 * KIB
IMAGE_BYTES = 20 * MIB

_IMAGE_TYPES = {
    b"avif": "image/avif",
    b"bmp": "image/bmp",
    b"gif": "image/gif",
    b"ico": "image/x-icon",
    b"jpeg": "image/jpeg",
    b"jpg": "image/jpeg",
    b"png": "image/png",
    b"svg": "image/svg+xml",
    b"webp": "image/webp",
}
_MARKDOWN = (b"md", b"markdown")
_LOGS = {b"log", b"out", b"err"}

# Rendering can take a second. One thread leaves the rest of the processor to commands.
_renderer = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class Preview:
    kind: Literal["empty", "image", "large_image", "markdown", "text", "log", "binary"]
    content: str = ""
    # Which end of a long file is shown.
    part: Literal["start", "end"] | None = None
    can_be_rendered: bool = False


def image_type(path: FilePath) -> str | None:
    return _IMAGE_TYPES.get(_extensions(path)[-1])


async def preview(reader: Reader, path: FilePath, base: str, wish: str) -> Preview:
    """The wish is `source`, `start`, `end` or none."""
    size, extensions = reader.stat.size, _extensions(path)
    if not size:
        return Preview("empty")
    if image_type(path) and not wish:
        return Preview("image" if size <= IMAGE_BYTES else "large_image")
    # A rotated log ends in a number.
    is_log = extensions[-1] in _LOGS or (extensions[-1].isdigit() and b"log" in extensions)
    is_long = size > TEXT_BYTES
    from_the_end = is_long and (wish == "end" or (is_log and wish != "start"))
    data = await reader.read(size - TEXT_BYTES if from_the_end else 0, TEXT_BYTES)
    if b"\0" in data and not is_log:
        return Preview("binary")
    if from_the_end:
        data = data.partition(b"\n")[2] or data
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(data, final=not is_long)
    text = text.replace("\r\n", "\n")
    is_markdown = extensions[-1] in _MARKDOWN and size <= markdown.SOURCE_BYTES
    if is_markdown and not wish and (html := await _rendered(text, path.parent, base)):
        return Preview("markdown", html, can_be_rendered=True)
    return Preview(
        "log" if is_log else "text",
        text,
        "end" if from_the_end else "start" if is_long else None,
        can_be_rendered=bool(wish) and (is_markdown or extensions[-1] == b"svg"),
    )


async def _rendered(source: str, folder: FilePath, base: str) -> str | None:
    return await asyncio.get_running_loop().run_in_executor(
        _renderer,
        markdown.rendered,
        source,
        folder,
        lambda path: f"{base}/?view={path.url}",
        lambda path: image_type(path) and f"{base}/api/browser/image/{path.url}",
    )


def _extensions(path: FilePath) -> list[bytes]:
    return path.name.lower().split(b".")[1:] or [b""]
