"""Shows what an agent wrote as it is, with nothing in it hidden or reordered."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\t\n -~]")
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# Emoji and Persian need these, and they reorder nothing.
_JOINERS = "\u200c\u200d"
_ESCAPES = {"\x1b": r"\e", "\r": r"\r"}


def visible(text: object) -> str:
    """Spells out each control character, such as a right-to-left override."""
    return _UNUSUAL.sub(lambda found: _spelled(found[0]), str(text))


def _spelled(character: str) -> str:
    if character in _JOINERS or unicodedata.category(character) not in _UNSEEN_CATEGORIES:
        return character
    return _ESCAPES.get(character, f"[U+{ord(character):04X}]")
