"""Globs as search tools read them: `*`, `?`, `[a-z]`, `{a,b}` and `**`. Without a slash, one fits a name."""

import re

from execbay_executor.protocol.errors import Refusal, RefusalError

_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?+[^]]+]|\\.|.", re.DOTALL)
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}


def compile_glob(glob: str) -> re.Pattern[str]:
    """Commas outside braces may be part of a name, or stand between globs, so both readings fit."""
    if glob.startswith("!"):
        raise RefusalError(Refusal.INVALID_REQUEST, f"The glob {glob!r} starts with `!`. Use exclude.")
    listed, depth = [""], 0
    for token in _TOKEN.findall(glob):
        depth += (token == "{") - (token == "}")
        if token == "," and not depth:
            listed.append("")
        else:
            listed[-1] += token
    try:
        return re.compile("|".join(map(_expression, {glob, *map(str.strip, listed)})), re.DOTALL)
    except re.error:
        raise RefusalError(Refusal.INVALID_REQUEST, f"The glob {glob!r} has a bad brace or range.") from None


def _expression(glob: str) -> str:
    glob = glob.removeprefix("/workspace/").rstrip("/")
    parts, depth = ["" if "/" in glob else _MEANINGS["**/"]], 0
    for token in _TOKEN.findall(glob.removeprefix("./")):
        depth += (token == "{") - (token == "}")
        if token == "," and depth:
            parts.append("|")
        elif token.startswith("[") and len(token) > 1:
            members = token[2:-1] if (is_negated := token[1] in "!^") else token[1:-1]
            parts.append(f"[{'^' * is_negated}{'-'.join(map(re.escape, members.split('-')))}]")
        else:
            parts.append(_MEANINGS.get(token) or re.escape(token[-1]))
    return "".join(parts)
