"""What an identity provider has said of a person. Pure."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from execbay_crds.account import fold
from execbay_crds.console_session import GROUP_CHARACTERS, GROUPS, Claims

_NAME_CHARACTERS = 160
_EMAIL_CHARACTERS = 254


@dataclass(frozen=True)
class Identified:
    issuer: str
    subject: str
    email: str | None
    is_verified: bool
    groups: list[str]

    @classmethod
    def read(cls, issuer: str, sources: Sequence[Mapping[str, Any]], groups_claim: str) -> Self:
        """The ID token comes first. An address counts as verified only by the source that gives it."""
        addresses = [
            # Amazon Cognito says it in a string.
            (fold(email), each.get("email_verified") is True or each.get("email_verified") == "true")
            for each in sources
            if isinstance(email := each.get("email"), str) and 0 < len(email) <= _EMAIL_CHARACTERS
        ]
        address, is_verified = max(addresses, key=lambda each: each[1], default=(None, False))
        named: object = next((each[groups_claim] for each in sources if groups_claim in each), [])
        groups = [
            each
            for each in (named if isinstance(named, list) else [named])
            if isinstance(each, str) and len(each) <= GROUP_CHARACTERS
        ]
        return cls(issuer, str(sources[0]["sub"]), address, is_verified, groups)

    @property
    def name(self) -> str:
        """For the audit trail. Anyone may claim an address, so only a verified one names a person."""
        name = f"user:{self.email}" if self.is_verified else f"subject:{self.subject}"
        if len(name) <= _NAME_CHARACTERS and name.isprintable():
            return name
        return f"hashed:{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}"

    def claims(self, listed: Collection[str]) -> Claims:
        """Of very many groups, those are kept that some account has `listed`."""
        groups = sorted(set(self.groups), key=lambda each: (each not in listed, each))[:GROUPS]
        return Claims(issuer=self.issuer, email=self.email if self.is_verified else None, groups=groups)
