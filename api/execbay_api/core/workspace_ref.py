from typing import NamedTuple, Self

from execbay_crds.meta import Resource


class WorkspaceRef(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def of(cls, workspace: Resource) -> Self:
        return cls(workspace.metadata.namespace, workspace.metadata.name)


# An account is named, and so looked up, in the same way.
AccountRef = WorkspaceRef
