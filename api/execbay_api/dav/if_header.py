"""The `If` header (RFC 4918, 10.4): lists of lock tokens and ETags, of which one list must hold. Pure."""

import re
from typing import NamedTuple

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError

_PIECE = re.compile(
    r'\s*(?:(?P<mark>[()])|(?P<not>not\b)|<(?P<url>[^>]*)>|\[(?:W/)?(?P<etag>"[^"]*")\])\s*', re.I
)
_LISTS = 32


class Term(NamedTuple):
    negated: bool
    # A lock token, or an ETag with its quotes.
    value: str


class Alternative(NamedTuple):
    # The URL that the terms are about; none means the request's own.
    resource: str | None
    terms: list[Term]

    def holds(self, facts: set[str]) -> bool:
        return all((term.value in facts) != term.negated for term in self.terms)


def parse(header: str) -> list[Alternative]:
    alternatives: list[Alternative] = []
    resource, terms, negated, position = None, None, False, 0
    while position < len(header):
        piece = _PIECE.match(header, position)
        if piece is None or len(alternatives) >= _LISTS:
            raise _malformed()
        position = piece.end()
        if terms is None and piece["url"] is not None:
            resource = piece["url"]
        elif terms is None and piece["mark"] == "(":
            terms = list[Term]()
        elif terms and piece["mark"] == ")" and not negated:
            alternatives.append(Alternative(resource, terms))
            terms = None
        elif terms is not None and piece["not"]:
            negated = True
        elif terms is not None and (value := piece["url"] or piece["etag"]):
            terms.append(Term(negated, value))
            negated = False
        else:
            raise _malformed()
    if terms is not None:
        raise _malformed()
    return alternatives


def _malformed() -> ApiError:
    return ApiError(Code.INVALID_HEADER, f"If: malformed, or more than {_LISTS} lists.")
