"""An account's limit on snapshots. The API refuses early, but only this one process can count exactly."""

import contextlib
from collections.abc import Iterator

from execbay_crds.snapshot import Failure, WorkspaceSnapshot, limit_reached
from execbay_snapshots.failure import FailedError
from execbay_snapshots.view import View


class Quota:
    def __init__(self, view: View) -> None:
        self._view = view
        # By UID, with namespace and account: the cache may not show yet that these have begun.
        self._admitted: dict[str, tuple[str, str | None]] = {}

    @contextlib.contextmanager
    def place_for(self, snapshot: WorkspaceSnapshot, account: str | None) -> Iterator[None]:
        owner = (snapshot.metadata.namespace, account)
        if account and snapshot.state == "Pending":
            found = self._view.accounts.get(snapshot.metadata.namespace, account)
            if found is None:
                raise FailedError(Failure.QUOTA_EXCEEDED, f"There is no Account {account} to hold it.")
            taken = {uid for uid, its_owner in self._admitted.items() if its_owner == owner} | {
                each.metadata.uid
                for each in self._view.snapshots.values()
                if (each.metadata.namespace, each.account) == owner and each.state in ("Taking", "Ready")
            }
            if len(taken - {snapshot.metadata.uid}) >= found.spec.limits.snapshots:
                raise FailedError(Failure.QUOTA_EXCEEDED, limit_reached(found.spec.limits.snapshots))
        self._admitted[snapshot.metadata.uid] = owner
        try:
            yield
        finally:
            del self._admitted[snapshot.metadata.uid]
