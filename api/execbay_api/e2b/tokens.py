"""A sandbox's tokens: `<kind>_<sandbox>_<identity of an account's key>_<signature>`.

Nothing is stored, so any replica checks one. It opens one sandbox, and ends with the key that got it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from execbay_api.auth.keys import Keys
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.e2b.sandbox import Sandbox, id_of
from execbay_crds import signing
from execbay_crds.workspace import Workspace

Kind = Literal["xs", "xt"]
# For commands and files.
ACCESS: Kind = "xs"
# For the sandbox's own servers.
TRAFFIC: Kind = "xt"

_TOKEN = re.compile("x[st]_([0-9a-f]{32})_([0-9a-f]{32})_[0-9a-f]{40}")


@dataclass(frozen=True)
class Tokens:
    view: WorkspaceView
    keys: Keys

    async def issue(self, kind: Kind, workspace: Workspace, identity: str) -> str:
        return _token(kind, await self.view.signing_key(workspace), id_of(workspace), identity)

    async def holder(self, kind: Kind, sandbox: Sandbox, token: str) -> Principal:
        """The account's key that got the token."""
        match, workspace = _TOKEN.fullmatch(token), sandbox.workspace
        if not (match and signing.same(await self.issue(kind, workspace, match[2]), token)):
            raise _refused()
        if account := self.view.account_of(workspace):
            credentials = self.view.account_credentials(account)
            for key in credentials.keys:
                if credentials.identity(key) == match[2] and (digest := credentials.key_digest(key)):
                    return self.keys.of_accounts.principal(AccountRef.of(account), digest)
        raise _refused()

    def working(self, sandbox: Sandbox) -> Iterator[str]:
        """The access token of each of the account's keys."""
        credentials = self.view.credentials(sandbox.workspace)
        if credentials.account and (key := credentials.signing_key):
            for identity in credentials.account.holders(datetime.now(UTC)):
                yield _token(ACCESS, key, sandbox.id, identity)


def sandbox_id_in(token: str) -> str:
    match = _TOKEN.fullmatch(token)
    return match[1] if match else ""


def confined(principal: Principal, sandbox: Sandbox, check: Callable[[], object]) -> Principal:
    """The same name, in one workspace, and only while `check` does not raise."""
    uid = sandbox.workspace.metadata.uid

    def current() -> Principal:
        now = principal.current()
        check()
        return confined(now, sandbox, check)

    return replace(
        principal,
        home=sandbox.ref,
        permissions_in=lambda each: principal.permissions_in(each) if each.metadata.uid == uid else None,
        current=current,
    )


def _token(kind: Kind, signing_key: str, sandbox_id: str, identity: str) -> str:
    return f"{kind}_{sandbox_id}_{identity}_{signing.sign(signing_key, f'e2b {kind}', sandbox_id, identity)}"


def _refused() -> ApiError:
    return unauthorized(
        "The token is missing, is another sandbox's, or has ended with the key that got it. "
        "Sandbox.connect() gets a new one."
    )
