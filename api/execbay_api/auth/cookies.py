"""The sessions that a workspace's passwords open. A cookie is `<expiry>.<nonce>.<signature>`.

The signature covers the password's identity, which is how a rotation ends every session.
"""

import dataclasses
import secrets
import time

from execbay_api.auth.caller import Caller
from execbay_api.auth.passwords import PERMISSIONS, Passwords
from execbay_api.auth.principal import Principal, only_in
from execbay_api.auth.sessions import Browser, Sessions, ended, expiry_of, id_of, new_expiry
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import signing
from execbay_crds.console_session import ProvenPassword
from execbay_crds.passwords import Role

# Begins the nonce of a cookie that needs its record. An older release's has none, until it is signed out.
_RECORDED = "s"


class Cookies:
    def __init__(self, view: WorkspaceView, passwords: Passwords, sessions: Sessions) -> None:
        self._view = view
        self._passwords = passwords
        self._sessions = sessions

    async def issue(self, signed_in: Caller, browser: Browser) -> str:
        claim = f"{new_expiry()}.{_RECORDED}{secrets.token_hex(16)}"
        key = await self._view.signing_key(signed_in.workspace)
        cookie = f"{claim}.{signing.sign(key, 'cookie', signed_in.identity, claim)}"
        namespace, name = signed_in.workspace_ref
        proof = ProvenPassword(namespace=namespace, workspace=name, identity=signed_in.identity)
        await self._sessions.open(cookie, signed_in.name, proof, browser)
        return cookie

    async def authenticate(self, home: WorkspaceRef, role: Role, cookie: str) -> Principal:
        self._signer(home, role, cookie)
        if _is_recorded(cookie):
            await self._sessions.catch_up(cookie)
        return self._principal(home, role, cookie)

    async def end(self, principal: Principal, cookie: str) -> None:
        if _is_recorded(cookie):
            await self._sessions.end(id_of(cookie))
        else:
            await self._sessions.end_unrecorded(cookie, principal.name)

    def _principal(self, home: WorkspaceRef, role: Role, cookie: str) -> Principal:
        signer, session_id = self._signer(home, role, cookie), id_of(cookie)
        is_recorded = _is_recorded(cookie) or self._sessions.find(session_id)
        return dataclasses.replace(
            signer,
            takes_grants=False,
            current=lambda: self._principal(home, role, cookie),
            session=self._sessions.require(session_id).metadata.name if is_recorded else None,
        )

    def _signer(self, home: WorkspaceRef, role: Role, cookie: str) -> Principal:
        claim, _, signature = cookie.rpartition(".")
        if workspace := self._view.workspace(home):
            credentials = self._view.credentials(workspace)
            if (key := credentials.signing_key) and (stored := credentials.password_hash(role)):
                principal = self._passwords.principal(home, role, stored)
                genuine = signing.same(signing.sign(key, "cookie", principal.identity, claim), signature)
                if genuine and expiry_of(cookie) > time.time():
                    kept = [each for each in PERMISSIONS[role] if each != "exec"]
                    return dataclasses.replace(principal, permissions_in=only_in(workspace, kept))
        raise ended()


def csrf_token(cookie: str) -> str:
    """Only a page of ours can learn it, and it does not reveal the cookie."""
    return signing.sign(cookie, "csrf")


def _is_recorded(cookie: str) -> bool:
    return cookie.partition(".")[2].startswith(_RECORDED)
