"""Finding the lines that match, in the order of their paths, so that a search can go on where it stopped."""

import itertools
import json
import os
import re
import stat
from collections.abc import Iterator

from execbay_executor.files import paths
from execbay_executor.files.globs import compile_glob
from execbay_executor.files.paths import Path
from execbay_executor.protocol.calls.files import SearchFiles
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import KIB, MIB

_BLOCK_BYTES = 256 * KIB
# A longer line is searched in pieces.
_LINE_BYTES = 4 * MIB
_SHOWN_CHARACTERS = 400
_REPLY_BYTES = MIB
# What the other file calls can reach.
_PATH_BYTES = 4000
_POSIX_CLASS = re.compile(r"\[:(alnum|alpha|blank|cntrl|x?digit|graph|lower|print|punct|space|upper):]")


class TimeUpError(Exception):
    """Raised by a timer, anywhere in a search."""


class Search:
    def __init__(self, request: SearchFiles) -> None:
        self._root = paths.from_wire(request.path)
        self._limit = request.limit
        self._pattern = _compile(request.pattern, request.literal, request.ignore_case)
        self._include = compile_glob(request.glob) if request.glob else None
        self._exclude = compile_glob(request.exclude) if request.exclude else None
        self._start = max((self._root, 1), (paths.from_wire(request.from_path), request.from_line))
        # Every line before this one has been searched.
        self._place = self._start

    def run(self) -> Message:
        matches: list[Message] = []
        size, timed_out = 0, False
        try:
            with paths.opened(self._root) as descriptor:
                for match in self._visit(descriptor, self._root):
                    if len(matches) == self._limit or (size := size + len(json.dumps(match))) > _REPLY_BYTES:
                        break
                    matches.append(match)
                    self._place = (self._place[0], match["line"] + 1)
                else:
                    return {"matches": matches, "next": None, "timed_out": False}
        except TimeUpError:
            timed_out = True
        path, line = self._place
        if self._place == self._start:
            message = f"pattern: is too slow for {paths.shown(path)}, from line {line} on. Simplify it."
            raise RefusalError(Refusal.INVALID_REQUEST, message)
        return {"matches": matches, "next": {"path": _wire(path), "line": line}, "timed_out": timed_out}

    def _visit(self, descriptor: int, path: Path) -> Iterator[Message]:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            yield from self._matches_in(descriptor, path)
            return
        with os.scandir(descriptor) as found:
            names = sorted(entry.name for entry in found if self._is_wanted(entry, [*path, entry.name]))
        for name in names:
            try:
                child = paths.open_in(descriptor, [name])
            except (RefusalError, PermissionError):
                continue  # It is a link or special, has just gone, or the volume keeps it from root.
            with child as opened:
                yield from self._visit(opened, [*path, name])

    def _is_wanted(self, entry: os.DirEntry[str], path: Path) -> bool:
        if entry.name == ".git" or path < self._start[0][: len(path)]:
            return False
        if len(os.fsencode("/".join(path))) > _PATH_BYTES or self._fits(self._exclude, path):
            return False
        return not self._include or entry.is_dir(follow_symlinks=False) or self._fits(self._include, path)

    def _fits(self, glob: re.Pattern[str] | None, path: Path) -> bool:
        """People write a glob from the folder that is searched, or from /workspace."""
        forms = (path[len(self._root) :], path)
        return glob is not None and any(glob.fullmatch("/".join(form)) for form in forms)

    def _matches_in(self, descriptor: int, path: Path) -> Iterator[Message]:
        self._place = max(self._place, (path, 1))
        for number, lines in _blocks(descriptor):
            skipped = max(0, self._place[1] - number)
            for line, text in enumerate(itertools.islice(lines, skipped, None), number + skipped):
                if found := self._pattern.search(text):
                    self._place = (path, line)
                    yield {"path": _wire(path), "line": line, "text": _around(text, found.start())}
            # The block's last line may go on in the next.
            self._place = max(self._place, (path, number + len(lines) - 1))


def _compile(pattern: str, literal: bool, ignore_case: bool) -> re.Pattern[str]:
    if "\n" in pattern:
        raise RefusalError(Refusal.INVALID_REQUEST, "pattern: has a line break, but is tried on each line.")
    if not literal and (named := _POSIX_CLASS.search(pattern)):
        message = rf"pattern: Python's syntax has no {named[0]}. Write a range such as a-z, or \w, \d or \s."
        raise RefusalError(Refusal.INVALID_REQUEST, message)
    try:
        return re.compile(re.escape(pattern) if literal else pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        message = f"pattern: is no regular expression ({error}). For plain text, set literal."
        raise RefusalError(Refusal.INVALID_REQUEST, message) from None


def _blocks(descriptor: int) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines, each with the number of its first. A NUL shows a binary file, and ends them."""
    number = 1
    with open(descriptor, "rb", closefd=False) as file:
        encoding = "utf-8-sig"
        while (data := file.read(_BLOCK_BYTES)) and b"\0" not in data:
            data += file.readline(_LINE_BYTES)
            text = data.decode(encoding, "replace").replace("\r\n", "\n")
            yield number, text.removesuffix("\n").split("\n")
            number, encoding = number + data.count(b"\n"), "utf-8"


def _around(line: str, position: int) -> str:
    start = max(0, min(position - _SHOWN_CHARACTERS // 4, len(line) - _SHOWN_CHARACTERS))
    end = start + _SHOWN_CHARACTERS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def _wire(path: Path) -> str:
    return os.fsencode("/".join(path)).hex()
