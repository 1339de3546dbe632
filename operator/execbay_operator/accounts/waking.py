"""Which passes a change to an account, or to one of its parts, calls for."""

from collections.abc import Callable
from dataclasses import dataclass

from execbay_crds.account import Account
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.workspace_template import WorkspaceTemplate
from execbay_operator.accounts.reconcile import account_named_by
from execbay_operator.adapters.roster import Roster
from execbay_operator.core.workqueue import Key, WorkQueue
from execbay_operator.model.ledgers import StoredBudget
from execbay_operator.model.listed import Listed
from execbay_operator.model.observed import KeySecret


@dataclass(frozen=True)
class Waking:
    roster: Roster
    accounts: WorkQueue
    templates: WorkQueue
    wake_workspace: Callable[[Key], None]
    # The links and requests of a workspace, which end with the key that made them.
    wake_issued: Callable[[Key], None]

    def account_changed(self, before: Account | None, after: Account | None) -> None:
        for each in filter(None, [before, after]):
            self.accounts.wake(key := (each.metadata.namespace, each.metadata.name))
        if _edition(before) != _edition(after):
            self.wake_members(key)
            self._wake_issued(key)
            for name in {name for each in (before, after) if each for name in each.spec.templates}:
                self.templates.wake((key[0], name))

    def template_changed(self, before: WorkspaceTemplate | None, after: WorkspaceTemplate | None) -> None:
        for each in filter(None, [before, after]):
            self.templates.wake(key := (each.metadata.namespace, each.metadata.name))
        if _edition(before) != _edition(after):
            for account in self.roster.accounts_listing(*key):
                self.accounts.wake((key[0], account.metadata.name))
                self._wake_waiting((key[0], account.metadata.name))

    def workspace_changed(self, before: Listed | None, after: Listed | None) -> None:
        if before and after and (before.holding, before.outgoing_ip) == (after.holding, after.outgoing_ip):
            return
        for each in (before, after):
            if each and each.holding.account:
                self.accounts.wake_soon((each.holding.namespace, each.holding.account))
        if (
            before
            and before.holding.account
            and (after is None or after.holding.account != before.holding.account)
        ):
            self._wake_waiting((before.holding.namespace, before.holding.account))

    def pool_changed(self, pool: Key) -> None:
        for each in self.roster.templates.values():
            if (each.metadata.namespace, each.spec.workspace.pool) == pool:
                self.templates.wake((each.metadata.namespace, each.metadata.name))

    def secret_changed(self, before: KeySecret | None, after: KeySecret | None) -> None:
        for each in filter(None, [before, after]):
            self.accounts.wake(key := (each.metadata.namespace, account_named_by(each)))
        self._wake_issued(key)

    def ledger_changed(self, before: StoredBudget | None, after: StoredBudget | None) -> None:
        for each in filter(None, [before, after]):
            self.accounts.wake(key := (each.metadata.namespace, account_named_by(each)))
        # The operator deletes none that is in use, and spoils none.
        if before and not (before.content and after and after.content):
            self.wake_members(key)

    def snapshot_changed(self, before: WorkspaceSnapshot | None, after: WorkspaceSnapshot | None) -> None:
        for each in filter(None, [before, after]):
            if each.account:
                self.accounts.wake_soon((each.metadata.namespace, each.account))

    def wake_members(self, account: Key) -> None:
        for each in self.roster.members(*account):
            self.wake_workspace(each.key)

    def _wake_waiting(self, account: Key) -> None:
        for each in self.roster.members(*account):
            if not each.is_admitted:
                self.wake_workspace(each.key)

    def _wake_issued(self, account: Key) -> None:
        for each in self.roster.members(*account):
            self.wake_issued(each.key)


def _edition(resource: Account | WorkspaceTemplate | None) -> tuple[str, int] | None:
    return (resource.metadata.uid, resource.metadata.generation) if resource else None
