"""From the record of who made something, back to that Caller."""

import contextlib

from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import Caller
from execbay_api.auth.client_tokens import client_principal
from execbay_api.auth.keys import Keys
from execbay_api.auth.members import reach_of
from execbay_api.auth.passwords import Passwords
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds.connected_client import HOLDER_PREFIX
from execbay_crds.keys import Issuer
from execbay_crds.workspace import Workspace
from execbay_kube.credentials import PASSWORD_HOLDERS


class Issuers:
    def __init__(self, view: WorkspaceView, keys: Keys, passwords: Passwords, authorizer: Authorizer) -> None:
        self._view = view
        self._keys = keys
        self._passwords = passwords
        self._authorizer = authorizer

    def find(self, workspace: Workspace, issuer: Issuer) -> Caller | None:
        """None once the credential has been removed, has expired, or has been replaced."""
        credentials, home, principal = self._view.credentials(workspace), WorkspaceRef.of(workspace), None
        with contextlib.suppress(ApiError):
            for role, holder in PASSWORD_HOLDERS.items():
                if issuer.name == holder and (stored := credentials.password_hash(role)):
                    principal = self._passwords.principal(home, role, stored)
            for key in workspace.spec.keys:
                if key.holder == issuer.name:
                    principal = self._keys.principal(home, credentials.key_digest(key))
            if issuer.name.startswith(HOLDER_PREFIX):
                principal = client_principal(self._view, home, issuer.identity)
            if shared := credentials.account:
                for each in shared.keys:
                    if shared.identity(each) == issuer.identity and (digest := shared.key_digest(each)):
                        principal = self._keys.of_accounts.principal(AccountRef.of(shared.account), digest)
                if principal is None:
                    principal = self._owner(AccountRef.of(shared.account), issuer)
            if principal and principal.identity == issuer.identity:
                return self._authorizer.authorize(principal, home)
        return None

    def _owner(self, account_ref: AccountRef, issuer: Issuer) -> Principal:
        """What an Owner made outlasts their session."""
        account = self._view.account(account_ref)
        if account is None or not self._view.account_credentials(account).is_owner(issuer):
            raise unauthorized(f"{issuer.name} is no longer an Owner of this account.")
        return Principal(
            issuer.name,
            issuer.identity,
            None,
            reach_of(account_ref, "Owner"),
            lambda: self._owner(account_ref, issuer),
            takes_grants=False,
            account=account_ref,
            role="Owner",
        )
