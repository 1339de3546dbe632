"""Browser sessions. A cookie is `<expiry>.<nonce>.<signature>`, so any replica can check it.

The signature covers the password's identity, which is how a rotation ends every session.
"""

import dataclasses
import secrets
import time

from execbay_api.auth.caller import Caller
from execbay_api.auth.passwords import PERMISSIONS, Passwords
from execbay_api.auth.principal import Principal, only_in, unauthorized
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import signing
from execbay_crds.passwords import Role

LIFETIME_SECONDS = 12 * 3600


class Cookies:
    def __init__(self, view: WorkspaceView, passwords: Passwords) -> None:
        self._view = view
        self._passwords = passwords

    async def issue(self, signed_in: Caller) -> str:
        claim = f"{int(time.time()) + LIFETIME_SECONDS}.{secrets.token_hex(16)}"
        key = await self._view.signing_key(signed_in.workspace)
        return f"{claim}.{signing.sign(key, 'cookie', signed_in.identity, claim)}"

    def authenticate(self, home: WorkspaceRef, role: Role, cookie: str) -> Principal:
        claim, _, signature = cookie.rpartition(".")
        if workspace := self._view.workspace(home):
            credentials = self._view.credentials(workspace)
            if (key := credentials.signing_key) and (stored := credentials.password_hash(role)):
                principal = self._passwords.principal(home, role, stored)
                genuine = signing.same(signing.sign(key, "cookie", principal.identity, claim), signature)
                if genuine and int(claim.partition(".")[0]) > time.time():
                    return dataclasses.replace(
                        principal,
                        permissions_in=only_in(
                            workspace, [each for each in PERMISSIONS[role] if each != "exec"]
                        ),
                        takes_grants=False,
                        current=lambda: self.authenticate(home, role, cookie),
                    )
        raise unauthorized("Your session has ended. Sign in again.")


def csrf_token(cookie: str) -> str:
    """Only a page of ours can learn it, and it does not reveal the cookie."""
    return signing.sign(cookie, "csrf")
