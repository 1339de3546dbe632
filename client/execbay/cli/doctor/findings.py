"""What the doctor says, and how it is printed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from execbay_crds.text import printable

CHECKS = ("operator", "storage", "pod", "exec", "policy", "api", "jail")

_MOST_NAMES = 5
_INDENT = " " * 17


class Note(NamedTuple):
    """Something that one trial workspace can't show. Only a `failure` fails its check."""

    level: Literal["failure", "warning", "unchecked"]
    message: str
    fix: str = ""
    topic: str = ""


class Finding(NamedTuple):
    check: str
    # None where an earlier failure is in the way.
    ok: bool | None
    message: str
    fix: str = ""
    notes: Sequence[Note] = ()

    def with_notes(self, notes: Sequence[Note]) -> "Finding":
        failure = next((each for each in notes if each.level == "failure"), None)
        if failure and self.ok is not False:
            return Finding(self.check, False, failure.message, failure.fix, notes)
        return self._replace(notes=notes)

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "notes": [each._asdict() for each in self.notes]}


def named(things: Iterable[object]) -> str:
    names = sorted(set(map(str, things)))
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def text(findings: Iterable[Finding]) -> str:
    return "\n".join(printable(line) for each in findings for line in _lines(each))


def _lines(finding: Finding) -> Iterator[str]:
    verdict = {True: "ok", False: "FAILED", None: "-"}[finding.ok]
    yield f"{verdict:<7}{finding.check:<10}{finding.message}"
    if finding.ok is False and finding.fix:
        yield _INDENT + finding.fix
    for note in finding.notes:
        if note.message != finding.message:
            yield (
                _INDENT
                + {"failure": "Also: ", "warning": "Warning: ", "unchecked": ""}[note.level]
                + note.message
            )
            if note.fix:
                yield f"{_INDENT}  {note.fix}"
