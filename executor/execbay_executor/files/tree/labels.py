"""A caller's own notes on a file, kept as extended attributes."""

import contextlib
import errno
import os
from collections.abc import Iterator

from execbay_executor.protocol.calls.tree import LABEL_PREFIX
from execbay_executor.protocol.errors import Refusal, RefusalError


def read(path: str) -> dict[str, str]:
    with contextlib.suppress(OSError):
        return {name.removeprefix(LABEL_PREFIX): os.fsdecode(value) for name, value in _held(path).items()}
    return {}


@contextlib.contextmanager
def replaced(descriptor: int, labels: dict[str, str]) -> Iterator[None]:
    """First, since a volume may keep none. If the block fails, the old ones come back."""
    old = {}
    with contextlib.suppress(OSError):
        old = _held(descriptor)
    new = {LABEL_PREFIX + name: value.encode() for name, value in labels.items()}
    try:
        _swap(descriptor, old, new)
        yield
    except BaseException:
        with contextlib.suppress(OSError, RefusalError):
            _swap(descriptor, _held(descriptor), old)
        raise


def _held(file: str | int) -> dict[str, bytes]:
    return {name: os.getxattr(file, name) for name in os.listxattr(file) if name.startswith(LABEL_PREFIX)}


def _swap(descriptor: int, old: dict[str, bytes], new: dict[str, bytes]) -> None:
    try:
        for name in old:
            os.removexattr(descriptor, name)
        for name, value in new.items():
            os.setxattr(descriptor, name, value)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        message = "metadata: this file system keeps no extended attributes. Nothing was written."
        raise RefusalError(Refusal.INVALID_REQUEST, message) from None
