"""`${vault://…}` and `${vault-agent://…}` in a shell command. Pure.

A reference becomes the expansion of a variable, so the shell never parses a secret's value. The quotes are
followed only to refuse a reference where the shell would not expand it.
"""

import re
from typing import NamedTuple

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds import vault

_REFERENCE = re.compile(r"\$\{vault(-agent)?://([^}\s]*)(\}?)")
_HEREDOC = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)""")
_SINGLE_QUOTED = re.compile(r"\$'(?:\\.|[^'\\])*'?|'[^']*'?", re.DOTALL)
_OPENERS = {"$((": "))", "((": "))", "$(": ")", "(": ")", '"': '"', "`": "`"}
_IN_DOUBLE_QUOTES = ("$((", "$(", "`")


class Reference(NamedTuple):
    ref: str
    is_agent: bool


def replace(command: str) -> tuple[str, dict[Reference, str]]:
    """The command to run, and the variable that each reference has become."""
    if "{{vault://" in command:
        raise _refusal("{{vault://…}} is not replaced. Write ${vault://service/key}.")
    if "${vault" not in command:
        return command, {}
    variables: dict[Reference, str] = {}
    live = _expanded_positions(command)

    def expansion(found: re.Match[str]) -> str:
        if found.start() not in live:
            return found[0]
        ref = vault.SCHEME + found[2]
        if not (found[3] and vault.is_reference(ref)):
            raise _refusal("A reference is written ${vault://service/key} or ${vault-agent://service/key}.")
        name = variables.setdefault(Reference(ref, bool(found[1])), f"EXECBAY_SECRET_{len(variables) + 1}")
        # One word, whether it stands in double quotes or not.
        return f'${{{name}+"${name}"}}'

    return _REFERENCE.sub(expansion, command), variables


def _expanded_positions(command: str) -> set[int]:
    live: set[int] = set()
    closers: list[str] = []
    heredocs: list[re.Match[str]] = []
    position = 0
    while position < len(command):
        closer, character, end = closers[-1] if closers else None, command[position], position + 1
        openers = _IN_DOUBLE_QUOTES if closer == '"' else _OPENERS
        if character == "\\":
            end += 1
        elif _REFERENCE.match(command, position):
            if "))" in closers:
                raise _refusal("A reference can't stand in arithmetic, where the shell would run its value.")
            live.add(position)
        elif closer and command.startswith(closer, position):
            end = position + len(closers.pop())
        elif opener := next((each for each in openers if command.startswith(each, position)), None):
            end = position + len(opener)
            closers.append(_OPENERS[opener])
        elif closer in ('"', "))"):
            pass
        elif quoted := _SINGLE_QUOTED.match(command, position):
            if _REFERENCE.search(quoted[0]):
                raise _refusal("A reference inside single quotes is refused. Use double quotes.")
            end = quoted.end()
        elif character == "#" and (position == 0 or command[position - 1] in " \t\n;&|("):
            end = len(command) if (newline := command.find("\n", position)) < 0 else newline
        elif command.startswith("<<<", position):
            end = position + 3
        elif heredoc := _HEREDOC.match(command, position):
            heredocs.append(heredoc)
            end = heredoc.end()
        elif character == "\n":
            while heredocs:
                end = _skip_heredoc(command, end, heredocs.pop(0), live)
        position = end
    return live


def _skip_heredoc(command: str, start: int, heredoc: re.Match[str], live: set[int]) -> int:
    word = re.sub(r"""['"\\]""", "", heredoc[2])
    indent = "\t*" if heredoc[1] else ""
    last_line = re.compile(f"^{indent}{re.escape(word)}$\n?", re.MULTILINE).search(command, start)
    end = last_line.end() if last_line else len(command)
    for found in _REFERENCE.finditer(command, start, end):
        if word != heredoc[2]:
            raise _refusal(
                "A reference in a here-document with a quoted delimiter is refused. Leave the quotes out."
            )
        if command[found.start() - 1] != "\\":
            live.add(found.start())
    return end


def _refusal(message: str) -> ApiError:
    return ApiError(Code.INVALID_REFERENCE, message)
