"""From an account's key to its Principal."""

import hmac
from datetime import UTC, datetime

from execbay_api.auth.principal import Principal, Reach, unauthorized
from execbay_api.cluster.caches import account_name
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import AccountRef
from execbay_crds.account import AccountKey
from execbay_crds.meta import rfc3339
from execbay_kube.credentials import AccountCredentials, accounts_permissions


class AccountKeys:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads

    async def authenticate(self, account_ref: AccountRef, digest: str) -> Principal:
        if self._find(account_ref, digest) is None:
            await self._reads.confirm_miss(account_ref, self._view.accounts, self._view.account_secrets)
        return self.principal(account_ref, digest)

    def principal(self, account_ref: AccountRef, digest: str) -> Principal:
        if (found := self._find(account_ref, digest)) is None:
            raise unauthorized("This key opens no account here: it is mistyped or revoked.")
        credentials, key = found
        if key.expires_at and key.expired(datetime.now(UTC)):
            raise unauthorized(f"The key {key.name} expired at {rfc3339(key.expires_at)}.")
        return Principal(
            credentials.account.holder(key),
            credentials.identity(key),
            None,
            _all_of(account_ref),
            lambda: self.principal(account_ref, digest),
            key.expires_at,
            account=account_ref,
        )

    def _find(self, account_ref: AccountRef, digest: str) -> tuple[AccountCredentials, AccountKey] | None:
        if account := self._view.account(account_ref):
            credentials = self._view.account_credentials(account)
            for key in credentials.keys:
                if hmac.compare_digest(credentials.key_digest(key), digest):
                    return credentials, key
        return None


def _all_of(account_ref: AccountRef) -> Reach:
    return lambda workspace: (
        accounts_permissions(workspace)
        if (workspace.metadata.namespace, account_name(workspace)) == account_ref
        else None
    )
