"""The one budget of an account: its clock runs while any of its workspaces serves. Pure.

It is stored as JSON in a ConfigMap for each plan, which outlives the Account. Every release must read it.
"""

from datetime import datetime
from typing import Self

from pydantic import AwareDatetime

from execbay_crds.ledger import Ledger
from execbay_crds.meta import GROUP
from execbay_crds.plans import Budget

# On an account's ledgers. Its value is `budget` or `address`.
LEDGER_LABEL = f"{GROUP}/account-ledger"


class SharedLedger(Ledger):
    # The container of each workspace that has a part in the open run.
    serving: dict[str, str] = {}
    # The latest time until which one that has left that run had served.
    served_until: AwareDatetime | None = None

    def join(self, workspace: str, container: str, plan: str, budget: Budget, now: datetime) -> Self:
        if self.run and self.run.stop_at > now:
            return self.model_copy(update={"serving": {**self.serving, workspace: container}})
        begun = self.begin("", plan, budget, now)
        return begun.model_copy(update={"serving": {workspace: container}, "served_until": None})

    def pass_on(self, workspace: str, container: str) -> Self:
        """For a restart, which must not open another run if that one has been closed."""
        is_in = workspace in self.serving
        return self.model_copy(update={"serving": {**self.serving, workspace: container}}) if is_in else self

    def leave(self, workspace: str, served_until: datetime) -> Self:
        if workspace not in self.serving:
            return self
        others = {name: container for name, container in self.serving.items() if name != workspace}
        until = max(served_until, self.served_until or served_until)
        left = self.model_copy(update={"serving": others, "served_until": until if others else None})
        return left if others else left.end(until)

    def as_own(self, workspace: str, plan: str, now: datetime) -> Ledger:
        """What the workspace's own ledger would hold, had it alone run so under `plan`."""
        run = self.run if workspace in self.serving else None
        window = next(iter((self if run else self.end(now)).windows.values()), None)
        return Ledger(
            windows={plan: window} if window else {},
            run=run and run.model_copy(update={"container": self.serving[workspace], "plan": plan}),
        )
