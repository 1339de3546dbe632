"""Finds sandboxes by their ids, in the cache of Workspaces."""

import asyncio
import contextlib
import re

from cachetools import LRUCache

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.caches import WATCH_SECONDS, account_name
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef
from execbay_api.e2b.sandbox import Sandbox, id_of
from execbay_crds.account import Account
from execbay_crds.workspace import Workspace

_ID = re.compile("[0-9a-f]{32}")


class Directory:
    def __init__(self, view: WorkspaceView) -> None:
        self._view = view
        self._known: dict[str, Sandbox] = {}
        self._ended: LRUCache[str, bool] = LRUCache(10_000)
        self._arrival = asyncio.Event()
        view.workspaces.on_transition(self._index)

    def get(self, sandbox_id: str) -> Sandbox | None:
        sandbox = self._known.get(sandbox_id)
        return sandbox if sandbox and self._view.workspace(sandbox.ref) else None

    def everyone(self) -> list[Sandbox]:
        """Also those that are over, or of a namespace whose cache is stale."""
        return list(self._known.values())

    def of_account(self, account: Account) -> list[Sandbox]:
        found = (self._known.get(id_of(each)) for each in self._view.workspaces_of(account))
        return [each for each in found if each]

    async def find(self, sandbox_id: str) -> Sandbox | None:
        """Another replica may have only just made it."""
        if sandbox_id not in self._known and _ID.fullmatch(sandbox_id):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    while sandbox_id not in self._known and sandbox_id not in self._ended:
                        await self._arrival.wait()
        return self.get(sandbox_id)

    async def own(self, caller: AccountCaller, sandbox_id: str) -> Sandbox:
        sandbox = await self.find(sandbox_id)
        if sandbox is None or account_ref_of(sandbox) != caller.principal.account:
            raise no_sandbox()
        return sandbox

    def _index(self, before: Workspace | None, after: Workspace | None) -> None:
        if before:
            self._known.pop(id_of(before), None)
            if after is None:
                self._ended[id_of(before)] = True
        if after and (sandbox := Sandbox.of(after)):
            self._known[sandbox.id] = sandbox
            self._arrival.set()
            self._arrival.clear()


def account_ref_of(sandbox: Sandbox) -> AccountRef:
    return AccountRef(sandbox.ref.namespace, account_name(sandbox.workspace))


def no_sandbox() -> ApiError:
    return ApiError(Code.WORKSPACE_NOT_FOUND, "The sandbox was not found in this account.")
