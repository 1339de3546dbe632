"""Finds the template that an account's caller means."""

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_crds.account import Account
from execbay_crds.workspace_template import WorkspaceTemplate, templates_of
from execbay_kube.cache import Cache


class Templates:
    def __init__(self, view: WorkspaceView, reads: LiveReads, stored: Cache[WorkspaceTemplate]) -> None:
        self._view = view
        self._reads = reads
        self._stored = stored

    def all_of(self, account: Account) -> dict[str, WorkspaceTemplate | None]:
        return templates_of(account, self._stored.get)

    async def find(self, caller: AccountCaller, name: str | None) -> WorkspaceTemplate:
        listed = self.all_of(caller.account)
        if template := listed.get(meant := name or next(iter(listed))):
            return template
        await self._reads.confirm_miss(
            AccountRef.of(caller.account), self._view.accounts, self._stored, name=meant
        )
        listed = self.all_of(caller.current().account)
        if template := listed.get(meant := name or next(iter(listed))):
            return template
        if meant in listed:
            message = f"The account lists the template {meant}, and its namespace has no such template."
            raise ApiError(Code.TEMPLATE_UNUSABLE, message)
        message = f"The account has no template {meant}. It has: {', '.join(listed)}."
        raise ApiError(Code.TEMPLATE_NOT_FOUND, message)
