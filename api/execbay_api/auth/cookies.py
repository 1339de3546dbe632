"""Browser sessions. A cookie is `<expiry>.<nonce>.<signature>`, so any replica can check it.

The signature covers the password's identity, which is how a rotation ends every session.
"""

import dataclasses
import secrets
import time

from execbay_api.auth.caller import Caller, unauthorized
from execbay_api.auth.passwords import Passwords
from execbay_api.cluster.directory import Directory
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import signing
from execbay_crds.passwords import Role

LIFETIME_SECONDS = 12 * 3600


class Cookies:
    def __init__(self, directory: Directory, passwords: Passwords) -> None:
        self._directory = directory
        self._passwords = passwords

    async def issue(self, signed_in: Caller) -> str:
        claim = f"{int(time.time()) + LIFETIME_SECONDS}.{secrets.token_hex(16)}"
        key = await self._directory.signing_key(signed_in.workspace)
        return f"{claim}.{signing.sign(key, 'cookie', signed_in.identity, claim)}"

    def authenticate(self, workspace_ref: WorkspaceRef, role: Role, cookie: str) -> Caller:
        claim, _, signature = cookie.rpartition(".")
        if workspace := self._directory.workspace(workspace_ref):
            credentials = self._directory.credentials(workspace)
            if (key := credentials.signing_key) and (stored := credentials.password_hash(role)):
                caller = self._passwords.caller(workspace_ref, role, stored)
                genuine = signing.same(signing.sign(key, "cookie", caller.identity, claim), signature)
                if genuine and int(claim.partition(".")[0]) > time.time():
                    return dataclasses.replace(
                        caller,
                        own_permissions=[each for each in caller.own_permissions if each != "exec"],
                        grants=(),
                        current=lambda: self.authenticate(workspace_ref, role, cookie),
                    )
        raise unauthorized("Your session has ended. Sign in again.")


def csrf_token(cookie: str) -> str:
    """Only a page of ours can learn it, and it does not reveal the cookie."""
    return signing.sign(cookie, "csrf")
