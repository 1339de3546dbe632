"""Tar, as a folder travels. The supervisor and the SDK both read it from a side that they don't trust.

`tarfile` reads one header here and no more. Its own reader keeps every member in memory, takes a long name of
any size, and can't tell a cut archive from a whole one.
"""

import contextlib
import itertools
import re
import tarfile
import zlib
from collections.abc import Generator, Iterator
from typing import Literal, NamedTuple

from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB

ARCHIVE_BYTES = 64 * 1024 * MIB
ARCHIVE_MEMBERS = 200_000
HEADER_BYTES = MIB
DEPTH = 128
PATH_BYTES = 4000
NAME_BYTES = 255

END = bytes(2 * tarfile.BLOCKSIZE)

Kind = Literal["file", "folder", "symlink", "hardlink", "other"]

_BLOCK = tarfile.BLOCKSIZE
_GZIP = 16 + zlib.MAX_WBITS
_LAST_SECOND = 2**33
_TYPES: dict[Kind, bytes] = {
    "file": tarfile.REGTYPE,
    "folder": tarfile.DIRTYPE,
    "symlink": tarfile.SYMTYPE,
    "hardlink": tarfile.LNKTYPE,
}
_KINDS: dict[bytes, Kind] = {
    **{flag: kind for kind, flag in _TYPES.items()},
    **dict.fromkeys((tarfile.AREGTYPE, tarfile.CONTTYPE), "file"),
    **dict.fromkeys((tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE), "other"),
}
_LONG_FIELDS = {tarfile.GNUTYPE_LONGNAME: "path", tarfile.GNUTYPE_LONGLINK: "linkpath"}
_EXTENSIONS = (*_LONG_FIELDS, tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_PAX_RECORD = re.compile(rb"([0-9]{1,9}) ([^=]{1,4096})=")
_OTHER_FORMATS = {b"PK\3\4": "zip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class Member(NamedTuple):
    # Relative to the folder, with slashes. The folder itself has the empty name.
    name: str
    kind: Kind
    mode: int
    modified: float
    size: int = 0
    # What a symbolic link says, or the member that a hard link shares its content with.
    link: str = ""


def header(member: Member, uid: int = 0, gid: int = 0) -> bytes:
    info = tarfile.TarInfo(member.name or ".")
    info.type, info.linkname, info.size = _TYPES[member.kind], member.link, member.size
    info.mode, info.mtime, info.uid, info.gid = member.mode, int(member.modified), uid, gid
    return info.tobuf(tarfile.GNU_FORMAT, "utf-8", "surrogateescape")


def padding(size: int) -> bytes:
    return bytes(-size % _BLOCK)


def invalid(cause: str) -> RefusalError:
    return RefusalError(Refusal.INVALID_ARCHIVE, f"The archive can't be unpacked: {cause}.")


def too_large(limit: str) -> RefusalError:
    return RefusalError(
        Refusal.ARCHIVE_TOO_LARGE, f"The archive is over the limit of {limit}. Send it in parts."
    )


def too_many_bytes() -> RefusalError:
    return too_large(f"{ARCHIVE_BYTES >> 30} GiB, unpacked")


def shown(name: str) -> str:
    return repr(_raw(name).decode(errors="replace")[:200])


class Decoder:
    """Turns a plain or gzipped archive, cut anywhere, into members, each followed by its content.

    No name that it gives leads out of the folder, and no mode has setuid or setgid.
    """

    def __init__(self) -> None:
        self._inflater = _Inflater()
        self._unread = bytearray()
        self._size = 0
        self._ended = False
        # It yields None when it needs more bytes.
        self._events = self._parse()

    def feed(self, data: bytes) -> Iterator[Member | bytes]:
        for plain in self._inflater.feed(data):
            self._unread += plain
            while (event := next(self._events)) is not None:
                yield event

    def finish(self) -> None:
        if not (self._ended and self._inflater.is_whole):
            self._refuse_other_formats(self._unread)
            raise invalid("it is cut short" if self._size else "it is empty, or no tar archive")

    def _parse(self) -> Iterator[Member | bytes | None]:
        for count in itertools.count(1):
            if (found := (yield from self._headers())) is None:
                break
            if count > ARCHIVE_MEMBERS:
                raise too_large(f"{ARCHIVE_MEMBERS:,} members")
            info, fields = found
            member = _member(info, fields)
            if member.kind != "file":
                yield member
            elif any(name.startswith("GNU.sparse.") for name in fields):
                yield from self._sparse_file(member, fields)
            else:
                self._count(member.size)
                yield member
                yield from self._content(member.size)
                yield from self._take(-member.size % _BLOCK)
        self._ended = True
        while True:
            self._count(len(self._unread))
            if self._unread.strip(b"\0"):
                raise invalid("more follows its end")
            self._unread.clear()
            yield None

    def _headers(self) -> Generator[None, None, tuple[tarfile.TarInfo, dict[str, str]] | None]:
        """A member's own header, and what those before it add. None at the archive's end."""
        fields: dict[str, str] = {}
        size = 0
        while (block := (yield from self._take(_BLOCK))) != END[:_BLOCK]:
            try:
                info = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
            except tarfile.HeaderError:
                self._refuse_other_formats(block)
                raise invalid("a header is damaged" if self._size else "it is no tar archive") from None
            if info.size < 0:
                raise invalid("a size is negative")
            self._count(_BLOCK)
            if info.type not in _EXTENSIONS:
                return info, fields
            if (size := size + _BLOCK + info.size) > HEADER_BYTES:
                raise too_large(f"{HEADER_BYTES // MIB} MiB for one member's headers")
            self._count(info.size)
            data = (yield from self._take(info.size + -info.size % _BLOCK))[: info.size]
            if info.type in _LONG_FIELDS:
                fields[_LONG_FIELDS[info.type]] = _text(data.partition(b"\0")[0])
            elif info.type != tarfile.XGLTYPE:
                fields.update(_pax_records(data))
        if fields:
            raise invalid("it ends inside a header")
        self._count(_BLOCK)
        return None

    def _sparse_file(self, stored: Member, fields: dict[str, str]) -> Iterator[Member | bytes | None]:
        """bsdtar writes these unasked. The content starts with where each stretch of data belongs."""
        if fields.get("GNU.sparse.major") != "1":
            raise invalid(f"{shown(stored.name)} is a sparse file of an old form. Leave out --sparse")
        size = _number(fields.get("GNU.sparse.realsize", ""))
        self._count(size)
        numbers: list[int] = []
        rest, taken = b"", 0
        while not numbers or len(numbers) <= 2 * numbers[0]:
            if (taken := taken + _BLOCK) > HEADER_BYTES:
                raise too_large(f"{HEADER_BYTES // MIB} MiB for one member's headers")
            *lines, rest = (rest[-_BLOCK:] + (yield from self._take(_BLOCK))).split(b"\n")
            numbers += [_number(_text(line)) for line in lines]
        self._count(taken)
        stretches = list(zip(numbers[1::2], numbers[2::2], strict=False))
        if taken + sum(length for _, length in stretches) != stored.size:
            raise invalid(f"the map of {shown(stored.name)} is damaged")
        yield stored._replace(size=size)
        position = 0
        for start, length in [*stretches, (size, 0)]:
            if start < position or start + length > size:
                raise invalid(f"the map of {shown(stored.name)} is damaged")
            yield from (bytes(min(MIB, start - each)) for each in range(position, start, MIB))
            yield from self._content(length)
            position = start + length
        yield from self._take(-stored.size % _BLOCK)

    def _content(self, left: int) -> Iterator[bytes | None]:
        while left:
            piece = yield from self._take(min(left, len(self._unread) or 1))
            left -= len(piece)
            yield piece

    def _take(self, count: int) -> Generator[None, None, bytes]:
        while len(self._unread) < count:
            yield None
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > ARCHIVE_BYTES:
            raise too_many_bytes()

    def _refuse_other_formats(self, start: bytes | bytearray) -> None:
        for magic, name in _OTHER_FORMATS.items():
            if not self._size and start.startswith(magic):
                raise invalid(f"it is in the {name} format. Send tar, plain or gzipped")


class _Inflater:
    """Passes on what is not gzip. Gzip may come as several streams, and padded with zeros."""

    def __init__(self) -> None:
        self._start = b""
        self._is_gzip: bool | None = None
        self._stream = zlib.decompressobj(_GZIP)

    @property
    def is_whole(self) -> bool:
        return not self._is_gzip or self._stream.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._is_gzip is None:
            data = self._start = self._start + data
            if len(data) < 3:
                return
            self._start, self._is_gzip = b"", data.startswith(b"\x1f\x8b\x08")
        if not self._is_gzip:
            yield data
            return
        while True:
            if self._stream.eof:
                if not (data := data.lstrip(b"\0")):
                    return
                self._stream = zlib.decompressobj(_GZIP)
            try:
                plain = self._stream.decompress(data, MIB)
            except zlib.error:
                raise invalid("its gzip data is damaged") from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not (plain or data):
                return
            yield plain


def _member(info: tarfile.TarInfo, fields: dict[str, str]) -> Member:
    written = fields.get("GNU.sparse.name") or fields.get("path") or info.name
    name, link = _inside(written), fields.get("linkpath") or info.linkname
    if info.type == tarfile.GNUTYPE_SPARSE:
        raise invalid(f"{shown(name)} is a sparse file of an old form. Leave out --sparse")
    if (kind := _KINDS.get(info.type)) is None:
        raise invalid(f"{shown(name)} is of the unknown type {info.type!r}")
    if not name and kind != "folder":
        raise invalid("a member has no name")
    if kind == "hardlink":
        link = _inside(link)
    if kind in ("symlink", "hardlink") and (not link or "\0" in link or len(_raw(link)) > PATH_BYTES):
        raise invalid(f"the link {shown(name)} has no usable target")
    size = _number(fields["size"]) if "size" in fields else info.size
    modified = float(min(max(info.mtime, 0), _LAST_SECOND))
    with contextlib.suppress(KeyError, ValueError):
        modified = min(max(0.0, float(fields["mtime"])), _LAST_SECOND)
    mode = info.mode & (0o1777 if kind == "folder" else 0o777)
    return Member(name, kind, mode, modified, size if kind == "file" else 0, link)


def _inside(name: str) -> str:
    names = [each for each in name.split("/") if each not in ("", ".")]
    if name.startswith("/") or ".." in names:
        raise invalid(f"{shown(name)} leads out of the folder")
    if "\0" in name:
        raise invalid(f"{shown(name)} has a NUL character")
    if len(names) > DEPTH or len(_raw(name)) > PATH_BYTES or any(len(_raw(n)) > NAME_BYTES for n in names):
        limits = f"{NAME_BYTES} bytes for a name, {PATH_BYTES} for a path, or {DEPTH} levels"
        raise invalid(f"{shown(name)} is over {limits}")
    return "/".join(names)


def _pax_records(data: bytes) -> Iterator[tuple[str, str]]:
    position = 0
    while position < len(data) and data[position]:
        record = _PAX_RECORD.match(data, position)
        if not record or not record.end() < (position := position + int(record[1])) <= len(data):
            raise invalid("a PAX header is damaged")
        yield _text(record[2]), _text(data[record.end() : position - 1])


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,20}", text):
        raise invalid(f"{shown(text)} is no size")
    return int(text)


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
