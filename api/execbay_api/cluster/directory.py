"""What the API knows of the cluster. It comes from watches, so a call causes no Kubernetes request."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from execbay_api.cluster.shared_reads import PAUSE_SECONDS, SharedReads
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.executor import Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.hosts import HOSTS_LABEL
from execbay_crds.job import ExecutorJob
from execbay_crds.link import ShareLink
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Model, Resource
from execbay_crds.passwords import PASSWORDS_LABEL
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_crds.vault import VAULT_LABEL
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets
from execbay_kube.cache import STALE_SECONDS, Cache
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.credentials import Credentials, Stored
from execbay_kube.hosts import Accepted
from execbay_kube.pods import Pod

_WATCH_SECONDS = 2
_CATCH_UP_POLL_SECONDS = 0.02


_Dependent = TypeVar("_Dependent", ShareLink, SSHTarget, AccessRequest, ExecutorJob, SSHSession)


class Directory:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str]) -> None:
        self.cluster = cluster
        self._namespaces = namespaces
        self._changes: WeakValueDictionary[WorkspaceRef, asyncio.Event] = WeakValueDictionary()
        self._reads = SharedReads()
        self.executors_changed = asyncio.Event()
        self.workspaces = Cache(cluster, kinds.WORKSPACE, namespaces, Workspace.model_validate, self._named)
        self.executors = Cache(
            cluster, kinds.EXECUTOR, namespaces, Executor.model_validate, self._executor_changed
        )
        self.pods = Cache(cluster, kinds.POD, namespaces, Pod.read, self._labelled, WORKSPACE_LABEL)
        self.secrets = Cache(cluster, kinds.SECRET, namespaces, Stored.read, self._labelled, WORKSPACE_LABEL)
        self.password_secrets = Cache(
            cluster, kinds.SECRET, namespaces, Stored.read, self._labelled, f"{PASSWORDS_LABEL}=true"
        )
        self.vault = Cache(
            cluster, kinds.SECRET, namespaces, secrets.entries, lambda _: None, f"{VAULT_LABEL}=true"
        )
        self.hosts = Cache(cluster, kinds.CONFIG_MAP, namespaces, Accepted.read, self._labelled, HOSTS_LABEL)
        self.links = self._by_workspace(kinds.LINK, ShareLink.model_validate)
        self.targets = self._by_workspace(kinds.TARGET, SSHTarget.model_validate)
        self.requests = self._by_workspace(kinds.ACCESS, AccessRequest.model_validate, WORKSPACE_LABEL)
        self.jobs = self._by_workspace(kinds.JOB, ExecutorJob.without_output, WORKSPACE_LABEL)
        self.sessions = self._by_workspace(kinds.SESSION, SSHSession.model_validate, WORKSPACE_LABEL)
        self._caches: list[Cache[Any]] = [each for each in vars(self).values() if isinstance(each, Cache)]

    async def run(self) -> None:
        await asyncio.gather(*(cache.run() for cache in self._caches))

    def require_fresh(self, namespace: str | None = None) -> None:
        """A revocation may have been missed, so a stale cache authorises nothing."""
        if not all(cache.is_fresh(namespace) if namespace else cache.is_current for cache in self._caches):
            message = f"Kubernetes has not answered for {STALE_SECONDS} seconds. Commands go on; try again."
            raise ApiError("cluster_unreachable", message)

    def workspace(self, workspace_ref: WorkspaceRef) -> Workspace | None:
        if not self.workspaces.covers(workspace_ref.namespace):
            return None
        self.require_fresh(workspace_ref.namespace)
        workspace = self.workspaces.get(*workspace_ref)
        return None if workspace is None or workspace.metadata.deletion_timestamp else workspace

    def credentials(self, workspace: Workspace) -> Credentials:
        namespace = workspace.metadata.namespace
        return Credentials(
            workspace,
            lambda name: self.password_secrets.get(namespace, name) or self.secrets.get(namespace, name),
        )

    async def signing_key(self, workspace: Workspace) -> str:
        credentials = self.credentials(workspace)
        await self.until(WorkspaceRef.of(workspace), lambda: credentials.signing_key, _WATCH_SECONDS)
        if credentials.signing_key is None:
            raise ApiError("executor_not_ready", "The operator has not yet made the workspace's signing key.")
        return credentials.signing_key

    def executor(self, workspace: Workspace) -> Executor | None:
        executor = self.executors.get(*WorkspaceRef.of(workspace))
        return executor if executor and executor.metadata.controller_uid == workspace.metadata.uid else None

    def executor_state(self, workspace: Workspace) -> ExecutorState:
        return ExecutorState(workspace, self.executor(workspace), datetime.now(UTC))

    def grants(self, workspace: Workspace, identity: str) -> list[AccessRequest]:
        return [
            request
            for request in self.requests.grouped(*WorkspaceRef.of(workspace))
            if request.spec.requester.identity == identity
            and request.metadata.controller_uid in (None, workspace.metadata.uid)
            and request.grants(datetime.now(UTC))
        ]

    def pod(self, workspace: Workspace, files_only: bool = False) -> Pod | None:
        if (executor := self.executor(workspace)) is None:
            return None
        name = executor.status.files_pod_name if files_only else executor.status.pod_name
        pod = self.pods.get(workspace.metadata.namespace, name or "")
        return pod if pod and pod.metadata.controller_uid == executor.metadata.uid else None

    async def change(self, workspace_ref: WorkspaceRef, seconds: float) -> None:
        """Waits until something of this workspace changes, or the time has passed."""
        changed = self._changes.setdefault(workspace_ref, asyncio.Event())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await changed.wait()

    async def until(self, workspace_ref: WorkspaceRef, holds: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not holds() and (left := deadline - time.monotonic()) > 0:
            await self.change(workspace_ref, left)

    async def catch_up(
        self, workspace_ref: WorkspaceRef, *caches: Cache[Any], name: str | None = None
    ) -> bool:
        """Reads the workspace's objects, or the named one. False if the watches may still lag."""

        async def agree(cache: Cache[Any]) -> None:
            live = await self.cluster.find(
                cache.kind, workspace_ref.namespace, **self._search(cache, workspace_ref, name)
            )
            while not all(map(cache.has_reached, live)):
                await self.change(workspace_ref, _CATCH_UP_POLL_SECONDS)

        async def read() -> bool:
            with contextlib.suppress(KubeError, TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    await asyncio.gather(*map(agree, caches))
                    return True
            return False

        if self.workspaces.covers(workspace_ref.namespace):
            return await self._reads.join((workspace_ref, name, caches), read)
        await asyncio.sleep(PAUSE_SECONDS)
        return True

    async def confirm_miss(
        self, workspace_ref: WorkspaceRef, *caches: Cache[Any], name: str | None = None
    ) -> None:
        """Before a miss becomes a refusal, which would be wrong if only a watch lags."""
        if not await self.catch_up(workspace_ref, *caches, name=name):
            raise ApiError("cluster_unreachable", "Kubernetes could not be asked in time. Try again.")

    async def await_write(self, workspace_ref: WorkspaceRef, cache: Cache[Any], written: Manifest) -> None:
        """So that the caller's next call to this replica finds its change."""
        await self.until(workspace_ref, lambda: cache.has_reached(written), _WATCH_SECONDS)

    async def await_deletion(self, workspace_ref: WorkspaceRef, cache: Cache[Any], name: str) -> None:
        await self.until(workspace_ref, lambda: not cache.get(workspace_ref.namespace, name), _WATCH_SECONDS)

    async def create(
        self, workspace_ref: WorkspaceRef, cache: Cache[Any], metadata: Manifest, spec: Model
    ) -> Manifest:
        created = await self.cluster.create(cache.kind, {"metadata": metadata, "spec": spec.manifest()})
        await self.await_write(workspace_ref, cache, created)
        return created

    def _search(self, cache: Cache[Any], workspace_ref: WorkspaceRef, name: str | None) -> dict[str, str]:
        if cache.label_selector == WORKSPACE_LABEL:
            return {"labelSelector": f"{WORKSPACE_LABEL}={workspace_ref.name}"}
        if cache is self.targets:
            return {}
        name = workspace_ref.name if cache is self.workspaces else name or workspace_ref.name
        return {"labelSelector": cache.label_selector, "fieldSelector": f"metadata.name={name}"}

    def _by_workspace(
        self, kind: kinds.Kind, convert: Callable[[Manifest], _Dependent], label_selector: str = ""
    ) -> Cache[_Dependent]:
        return Cache(
            self.cluster,
            kind,
            self._namespaces,
            convert,
            lambda each: self._announce(WorkspaceRef(each.metadata.namespace, each.spec.workspace)),
            label_selector,
            group_by=lambda each: each.spec.workspace,
        )

    def _executor_changed(self, executor: Executor) -> None:
        self.executors_changed.set()
        self._named(executor)

    def _named(self, resource: Resource) -> None:
        self._announce(WorkspaceRef.of(resource))

    def _labelled(self, child: Pod | Stored | Accepted) -> None:
        self._announce(WorkspaceRef(child.metadata.namespace, child.metadata.labels.get(WORKSPACE_LABEL, "")))

    def _announce(self, workspace_ref: WorkspaceRef) -> None:
        if changed := self._changes.pop(workspace_ref, None):
            changed.set()
