"""The workspaces that an exit has let through. Their tunnels must close when they lose its address."""

from execbay_crds.workspace import Workspace
from execbay_gateway.judge import Judge, Objects


class Served:
    def __init__(self, workspaces: Objects[Workspace], judge: Judge, address: str | None) -> None:
        self._workspaces = workspaces
        self._judge = judge
        self._address = address
        # Each one's UID, and whether it is an account's.
        self._known: dict[tuple[str, str], tuple[str, bool]] = {}

    def add(self, namespace: str, name: str) -> None:
        if workspace := self._workspaces.get(namespace, name):
            self._known.setdefault((namespace, name), (workspace.metadata.uid, bool(workspace.spec.account)))

    def clear(self) -> None:
        self._known.clear()

    def has_lost_address(self) -> bool:
        for key, (uid, is_member) in list(self._known.items()):
            workspace = self._workspaces.get(*key)
            is_deleted = (
                not workspace or workspace.metadata.uid != uid or workspace.metadata.deletion_timestamp
            )
            if is_member and is_deleted:
                # Its tunnels end with its pod, and those of the account's other workspaces must not.
                del self._known[key]
            elif self._judge.address_of(*key) != self._address:
                return True
        return False
