"""Who may visit a private port, and the signed passes that let a browser in.

A pass is `<expiry>.<credential's name>.<its identity>[.<sign-in>].<signature>`. It opens one port, and ends
with the credential or the sign-in. A ticket is a pass for a minute, which only the browser that asked for it
can turn into a session.
"""

import dataclasses
import time
from typing import Literal

from cachetools import TTLCache

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.auth.issuers import Issuers
from execbay_api.auth.sessions import LIFETIME_SECONDS, Sessions
from execbay_api.features.ports.service import OpenPort
from execbay_crds import signing
from execbay_crds.keys import Issuer
from execbay_kube import logs
from execbay_kube.credentials import PASSWORD_HOLDERS

Purpose = Literal["ticket", "session"]

# On a preview's origin, where a browser hands its ticket in.
ENTRANCE = "/.execbay/enter"

_SECONDS: dict[Purpose, int] = {"ticket": 60, "session": LIFETIME_SECONDS}
_AUDIT_SECONDS = 600


class Visitors:
    def __init__(self, issuers: Issuers, sessions: Sessions) -> None:
        self._sessions = sessions
        self._issuers = issuers
        self._audited: TTLCache[tuple[str, str, str], bool] = TTLCache(10_000, _AUDIT_SECONDS)

    def admit(self, visitor: Caller) -> Caller:
        """Either password may look. A key must list the permission."""
        if visitor.name not in PASSWORD_HOLDERS.values():
            visitor.require("ports")
        return visitor

    def ticket(self, port: OpenPort, visitor: Caller, browser: str) -> str:
        with audit.recording(visitor, "port.sign_in", id=port.id):
            return _pass(port, self.admit(visitor), "ticket", browser)

    def session(self, port: OpenPort, ticket: str, browser: str) -> str | None:
        visitor = self._holder(port, ticket, "ticket", browser)
        return _pass(port, visitor, "session", "") if visitor else None

    def in_session(self, port: OpenPort, session: str) -> Caller | None:
        return self._holder(port, session, "session", "")

    def record(self, port: OpenPort, visitor: Caller | None) -> None:
        who = visitor.name if visitor else f"link:{port.id}"
        self.record_visit(port.issuer, who, port.id, port.record.spec.port)

    def record_visit(self, issuer: Caller, who: str, port_id: str, port: int) -> None:
        """A page makes hundreds of requests, so a line stands for all of a visitor's in ten minutes."""
        if (key := (issuer.workspace.metadata.uid, port_id, who)) not in self._audited:
            self._audited[key] = True
            logs.audit("port.visit", who, "/".join(issuer.workspace_ref), "ok", id=port_id, port=port)

    def _holder(self, port: OpenPort, given: str, purpose: Purpose, browser: str) -> Caller | None:
        claim, _, signature = given.rpartition(".")
        if not signing.same(_sign(port, purpose, browser, claim), signature):
            return None
        expiry, name, identity, *sign_in = claim.split(".")
        if int(expiry) <= time.time() or not all(map(self._sessions.is_open, sign_in)):
            return None
        issuer = Issuer(name=bytes.fromhex(name).decode(), identity=identity)
        visitor = self._issuers.find(port.issuer.workspace, issuer)
        if visitor and sign_in:
            principal = dataclasses.replace(visitor.principal, session=sign_in[0])
            visitor = dataclasses.replace(visitor, principal=principal)
        return visitor and self.admit(visitor)


def _pass(port: OpenPort, visitor: Caller, purpose: Purpose, browser: str) -> str:
    claim = f"{int(time.time()) + _SECONDS[purpose]}.{visitor.name.encode().hex()}.{visitor.identity}"
    if sign_in := visitor.principal.session:
        claim += f".{sign_in}"
    return f"{claim}.{_sign(port, purpose, browser, claim)}"


def _sign(port: OpenPort, purpose: Purpose, browser: str, claim: str) -> str:
    return signing.sign(port.signing_key, f"port {purpose}", port.record.metadata.uid, browser, claim)
