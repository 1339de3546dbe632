"""What the audit trail keeps of a command."""

import re
import shlex
from collections.abc import Sequence

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.features.vault.masking import MASK, Masker
from execbay_api.features.vault.patterns import Patterns
from execbay_api.features.vault.service import Vault

TEXT_BYTES = 16 * 1024

# Also one whose end the limit has cut off.
_MINTED_KEY = re.compile(rb"x(?:a|b[a-z]?)_[a-z0-9_.-]{1,130}_[0-9a-f]{16,}")


class CommandNotes:
    def __init__(self, vault: Vault, keeps_text: bool) -> None:
        self._vault = vault
        self._keeps_text = keeps_text

    async def of(self, caller: Caller, command: str, argv: Sequence[str] | None = None) -> dict[str, object]:
        """`command` is as the caller wrote it, so its vault references are still references."""
        notes = audit.command(command)
        if self._keeps_text:
            notes |= masked_text(argv or command, await self._vault.patterns(caller, ()))
        return notes


def masked_text(command: str | Sequence[str], patterns: Patterns) -> dict[str, object]:
    # Arguments are quoted last, since quoting changes a secret's spelling. None of them holds a NUL.
    whole = (command if isinstance(command, str) else "\0".join(command)).encode()
    is_cut = len(whole) > TEXT_BYTES
    masked = Masker(patterns).feed(whole[:TEXT_BYTES], is_last=not is_cut)
    text = _MINTED_KEY.sub(MASK, masked).decode(errors="replace")
    return {"text": text if isinstance(command, str) else shlex.join(text.split("\0")), "truncated": is_cut}
