"""What is kept of a job's output. It is masked before it is cut, so the cut leaves no half of a secret."""

import codecs
from collections.abc import Iterable

from execbay_api.vault.masking import Masker
from execbay_crds.job import OUTPUT_BYTES

# Masks shorten the output, so more than is kept has to be read.
READ_BYTES = 16 * OUTPUT_BYTES


class Output:
    def __init__(self, patterns: Iterable[bytes]) -> None:
        self._masker = Masker(patterns)
        self._kept = bytearray()
        self._read = 0

    def append(self, data: bytes) -> None:
        for start in range(0, len(data), OUTPUT_BYTES):
            if not self._is_full:
                self._read += len(piece := data[start : start + OUTPUT_BYTES])
                self._kept += self._masker.feed(piece)

    def finish(self, is_whole: bool) -> tuple[str, bool]:
        """The text, and whether there was more. A command that was cut off may have been inside a secret."""
        is_cut = self._is_full
        if is_whole and not is_cut:
            self._kept += self._masker.feed(b"", is_last=True)
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(self._kept, final=not is_cut).encode()
        return text[:OUTPUT_BYTES].decode(errors="ignore"), is_cut or len(text) > OUTPUT_BYTES

    @property
    def _is_full(self) -> bool:
        return len(self._kept) > OUTPUT_BYTES or self._read >= READ_BYTES
