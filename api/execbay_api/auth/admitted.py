"""Remembers whom a key was let in as, until anything changes that could give another answer."""

from collections.abc import Callable
from dataclasses import replace

from execbay_api.auth.caller import Caller
from execbay_api.cluster.caches import Caches
from execbay_api.cluster.derived import Derived
from execbay_api.core.workspace_ref import WorkspaceRef

# A key's digest, and the workspace that the URL names.
Entry = tuple[str, WorkspaceRef | None]


class Admitted:
    """A command checks its key three times, and the answer depends only on the caches and the clock."""

    def __init__(self, caches: Caches) -> None:
        self._require_fresh = caches.require_fresh
        self._callers: Derived[Caller] = Derived(caches)

    def recall(self, entry: Entry) -> Caller | None:
        if caller := self._callers.get(entry):
            self._require_fresh(caller.workspace.metadata.namespace)
        return caller

    def remember(self, entry: Entry, check: Callable[[], Caller]) -> Caller:
        """It checks once more itself, since an answer from before a wait may be outdated."""
        checked = check()
        uid = checked.workspace.metadata.uid

        def current() -> Caller:
            known = self.recall(entry)
            # A later workspace of the same name may have the entry by now.
            if known and known.workspace.metadata.uid == uid:
                return known
            return self.remember(entry, checked.current)

        caller = replace(checked, current=current)
        # Grants run out too, and few callers have any.
        if not checked.grants:
            self._callers.put(entry, caller, checked.expires_at, checked.workspace.spec.expires_at)
        return caller
