"""Checksums, which tell apart files of one size that were written in the same second."""

import contextlib
import hashlib
import os
import stat

from execbay_executor.files import paths
from execbay_executor.protocol.calls.files import Checksum
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.limits import CHECKSUM_CALL_BYTES, CHECKSUM_FILE_BYTES, FRAME_BYTES


def of_members(request: Checksum) -> Message:
    folder, left = paths.from_wire(request.path), CHECKSUM_CALL_BYTES
    checksums: list[str | None] = []
    for member in request.members:
        checksum = None
        with contextlib.suppress(RefusalError), paths.opened([*folder, *paths.from_wire(member)]) as file:
            status = os.fstat(file)
            if stat.S_ISREG(status.st_mode) and status.st_size <= min(left, CHECKSUM_FILE_BYTES):
                checksum, left = _sha256(file, status.st_size), left - status.st_size
        checksums.append(checksum)
    return {"sha256": checksums}


def _sha256(file: int, size: int) -> str:
    """Only up to `size`, so that a file that grows can't hold the thread."""
    digest = hashlib.sha256()
    for start in range(0, size, FRAME_BYTES):
        digest.update(os.pread(file, min(FRAME_BYTES, size - start), start))
    return digest.hexdigest()
