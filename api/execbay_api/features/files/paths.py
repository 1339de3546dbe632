"""A path under /workspace. It is bytes, as Linux's names are; the supervisor checks it again."""

import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, unquote_to_bytes

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError

TILDE = b"~"

_NAME_BYTES = 255
_PATH_BYTES = 4000
_FROM_THE_ROOT = re.compile(rb"\A/+workspace(/+|\Z)")


@dataclass(frozen=True)
class FilePath:
    names: tuple[bytes, ...] = ()
    # It was written with a bare `~` as its first name.
    may_mean_home: bool = field(default=False, compare=False)

    @classmethod
    def from_url(cls, encoded: str) -> Self:
        return cls.from_bytes(unquote_to_bytes(encoded.encode("latin-1")))

    @classmethod
    def from_wire(cls, encoded: str) -> Self:
        return cls(tuple(bytes.fromhex(encoded).split(b"/")))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls.from_typed(text.encode())

    @classmethod
    def from_typed(cls, path: bytes) -> Self:
        """As a person or an agent would write it, also from the root or with `./`."""
        if (relative := _FROM_THE_ROOT.sub(b"", path)).startswith(b"/"):
            raise ApiError(Code.INVALID_PATH, "A path is relative to /workspace, or absolute and under it.")
        return cls.from_bytes(relative)._written_as(path)

    @classmethod
    def from_typed_url(cls, encoded: str) -> Self:
        return cls.from_url(encoded)._written_as(encoded.encode())

    @classmethod
    def from_bytes(cls, path: bytes) -> Self:
        names = tuple(name for name in path.split(b"/") if name not in (b"", b"."))
        if path.startswith(b"/"):
            raise ApiError(
                Code.INVALID_PATH, "A path is relative to /workspace, so it can't start with a slash."
            )
        if b".." in names:
            raise ApiError(Code.INVALID_PATH, "A path must stay inside /workspace, so it can't contain `..`.")
        if b"\0" in path:
            raise ApiError(Code.INVALID_PATH, "A path must not contain a NUL character.")
        if len(path) > _PATH_BYTES or any(len(name) > _NAME_BYTES for name in names):
            raise ApiError(
                Code.INVALID_PATH, f"A name has at most {_NAME_BYTES} bytes, and a path {_PATH_BYTES}."
            )
        return cls(names)

    def __truediv__(self, name: bytes) -> "FilePath":
        return FilePath((*self.names, name), self.may_mean_home)

    def __bytes__(self) -> bytes:
        return b"/".join(self.names)

    def __str__(self) -> str:
        return bytes(self).decode(errors="replace")

    @property
    def name(self) -> bytes:
        return self.names[-1] if self.names else b""

    @property
    def is_text(self) -> bool:
        return str(self).encode() == bytes(self)

    @property
    def parent(self) -> "FilePath":
        return FilePath(self.names[:-1])

    @property
    def url(self) -> str:
        return quote(bytes(self))

    @property
    def wire(self) -> str:
        return bytes(self).hex()

    def holds(self, other: "FilePath") -> bool:
        """Also true of itself."""
        return other.names[: len(self.names)] == self.names

    def _written_as(self, text: bytes) -> Self:
        return replace(self, may_mean_home=text.partition(b"/")[0] == TILDE)
