"""Reads and writes of the Workspaces that the API makes, each in its principal's name."""

import contextlib
from collections.abc import Callable, Iterator

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.caches import WATCH_SECONDS
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import keys
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.workspace import DELETER_ANNOTATION, Workspace
from execbay_kube import kinds, managers, secrets
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken
from execbay_kube.swap import compare_and_swap


class StoredWorkspaces:
    def __init__(self, cluster: Cluster, view: WorkspaceView) -> None:
        self._cluster = cluster
        self._view = view

    async def read(self, workspace_ref: WorkspaceRef) -> Workspace | None:
        found = await self._cluster.get(kinds.WORKSPACE, *workspace_ref)
        return Workspace.model_validate(found) if found else None

    async def first_key(self, workspace: Workspace) -> str | None:
        """The caches keep only its hash."""
        if not workspace.spec.keys:
            return None
        name = keys.secret_name(workspace.metadata.name, workspace.spec.keys[0].name)
        found = await self._cluster.get(kinds.SECRET, workspace.metadata.namespace, name)
        if (
            found is None
            or Metadata.model_validate(found["metadata"]).controller_uid != workspace.metadata.uid
        ):
            return None
        return secrets.entry(found, keys.KEY_ENTRY)

    async def create(self, caller: AccountCaller, manifest: Manifest) -> Workspace | None:
        """None if the name is in use."""
        try:
            with _explained():
                made = await self._cluster.create(kinds.WORKSPACE, manifest, manager=managers.of(caller.name))
        except KubeError as error:
            if error.status != 409:
                raise
            return None
        return Workspace.model_validate(made)

    async def patch(self, caller: AccountCaller, workspace: Workspace, changes: Manifest) -> Manifest | None:
        """None if it is gone."""
        with unless_overtaken(), _explained():
            return await self._cluster.patch(
                kinds.WORKSPACE, workspace.metadata, changes, False, managers.of(caller.name)
            )
        return None

    async def annotate(
        self, caller: AccountCaller, seen: Workspace, choose: Callable[[Workspace], dict[str, str]]
    ) -> tuple[Workspace | None, dict[str, str]]:
        """Returns the Workspace, and the annotations that were written."""
        notes: dict[str, str] = {}

        def changes(present: Workspace) -> Manifest:
            nonlocal notes
            return {"metadata": {"annotations": notes}} if (notes := choose(present)) else {}

        present, written = await self.change(caller, seen, changes)
        return present, notes if written else {}

    async def change(
        self, caller: AccountCaller, seen: Workspace, choose: Callable[[Workspace], Manifest]
    ) -> tuple[Workspace | None, Manifest | None]:
        """Patches the very version from which it chose. Returns it, and after a write its manifest too."""

        async def swap(present: Workspace | None) -> tuple[Workspace | None, Manifest | None]:
            if present is None or present.metadata.uid != seen.metadata.uid:
                return None, None
            if not (changes := choose(present)):
                return present, None
            manager = managers.of(caller.name)
            written = await self._cluster.patch(kinds.WORKSPACE, present.metadata, changes, True, manager)
            return Workspace.model_validate(written), written

        workspace_ref = WorkspaceRef.of(seen)
        return await compare_and_swap(await self.read(workspace_ref), swap, lambda: self.read(workspace_ref))

    async def delete(self, caller: AccountCaller, workspace: Workspace) -> None:
        metadata, workspace_ref = workspace.metadata, WorkspaceRef.of(workspace)
        if DELETER_ANNOTATION not in metadata.annotations:
            await self.patch(
                caller, workspace, {"metadata": {"annotations": {DELETER_ANNOTATION: caller.name}}}
            )
        with unless_overtaken():
            await self._cluster.delete(kinds.WORKSPACE, metadata)

        def is_gone() -> bool:
            cached = self._view.workspaces.get(*workspace_ref)
            return (
                not cached or cached.metadata.uid != metadata.uid or bool(cached.metadata.deletion_timestamp)
            )

        await self._view.until(workspace_ref, is_gone, WATCH_SECONDS)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """A refusal that a retry would only meet again must not look like an outage."""
    try:
        yield
    except KubeError as error:
        message = f"Kubernetes refused the Workspace: {error.message[:1000]}"
        if error.status == 403 and "exceeded quota" in error.message:
            raise ApiError(Code.QUOTA_EXCEEDED, message) from None
        if error.status == 422 and "metadata.uid" in error.message:
            raise KubeError(409, error.message) from None
        if error.status in (400, 403, 413, 422):
            raise ApiError(Code.FORBIDDEN if error.status == 403 else Code.INVALID_REQUEST, message) from None
        raise
