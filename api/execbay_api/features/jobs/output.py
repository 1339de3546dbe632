"""What is kept of a job's output. It is masked before it is cut, so the cut leaves no half of a secret."""

import codecs

from execbay_api.features.vault.masking import Masker
from execbay_api.features.vault.patterns import Patterns
from execbay_crds.job import OUTPUT_BYTES

# Masks shorten the output, so more than is kept has to be read.
READ_BYTES = 16 * OUTPUT_BYTES


class Output:
    def __init__(self, patterns: Patterns) -> None:
        self._masker = Masker(patterns)
        self._kept = bytearray()
        self._read = 0

    async def append(self, data: bytes) -> None:
        for start in range(0, len(data), OUTPUT_BYTES):
            if not self._is_full:
                self._read += len(piece := data[start : start + OUTPUT_BYTES])
                async for masked in self._masker.feed_in_turns(piece):
                    self._kept += masked

    def so_far(self) -> str:
        """Whatever comes later only adds to this."""
        return self._text(is_final=False)[0]

    def finish(self, is_whole: bool) -> tuple[str, bool]:
        """The text, and whether there was more. A command that was cut off may have been inside a secret."""
        if is_cut := self._is_full:
            return self.so_far(), is_cut
        self._masker.holds_words = False
        self._kept += self._masker.feed(b"", is_last=is_whole)
        return self._text(is_final=True)

    def _text(self, is_final: bool) -> tuple[str, bool]:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(self._kept, is_final).encode()
        return text[:OUTPUT_BYTES].decode(errors="ignore"), len(text) > OUTPUT_BYTES

    @property
    def _is_full(self) -> bool:
        return len(self._kept) > OUTPUT_BYTES or self._read >= READ_BYTES
