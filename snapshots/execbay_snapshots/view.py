"""The worker's copies of the cluster's objects, and the pod through which a workspace's volume is reached."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from execbay_crds.account import Account
from execbay_crds.executor import FILES_ANNOTATION, Executor
from execbay_crds.executor_state import NO_FILES, ExecutorState
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata, Resource, is_object_name
from execbay_crds.pool import POOL_LABEL
from execbay_crds.snapshot import UNFILLED_LABEL, Failure, WorkspaceSnapshot
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.pods import Pod
from execbay_snapshots.failure import FailedError
from execbay_snapshots.passes import Key


class View:
    def __init__(
        self,
        cluster: Cluster,
        namespaces: Sequence[str],
        wake_workspace: Callable[[Key], None],
        wake_claim: Callable[[Key], None],
        on_snapshot: Callable[[WorkspaceSnapshot], None],
    ) -> None:
        def named(changed: Resource) -> None:
            wake_workspace((changed.metadata.namespace, changed.metadata.name))

        def pod_changed(pod: Pod) -> None:
            wake_claim((pod.metadata.namespace, _volume_name(pod)))
            wake_workspace((pod.metadata.namespace, pod.metadata.labels.get(WORKSPACE_LABEL, "")))

        def pods_with(label: str) -> Cache[Pod]:
            return Cache(cluster, kinds.POD, namespaces, Pod.read, pod_changed, label, _volume_name)

        self._cluster = cluster
        self.workspaces = Cache(cluster, kinds.WORKSPACE, namespaces, Workspace.model_validate, named)
        self.executors = Cache(cluster, kinds.EXECUTOR, namespaces, Executor.model_validate, named)
        self.accounts = Cache(cluster, kinds.ACCOUNT, namespaces, Account.model_validate, lambda _: None)
        self._pods, self._warm_pods = pods_with(WORKSPACE_LABEL), pods_with(POOL_LABEL)
        self.snapshots = Cache(
            cluster,
            kinds.SNAPSHOT,
            namespaces,
            WorkspaceSnapshot.model_validate,
            on_snapshot,
            group_by=lambda each: each.spec.workspace,
        )
        self._unfilled = Cache(
            cluster,
            kinds.CLAIM,
            namespaces,
            _metadata_of,
            lambda claim: wake_claim((claim.namespace, claim.name)),
            UNFILLED_LABEL,
        )
        self.caches: list[Cache[Any]] = [
            *(self.accounts, self.workspaces, self.executors, self.snapshots, self._unfilled),
            *(self._pods, self._warm_pods),
        ]

    def standing(self, namespace: str, name: str) -> ExecutorState | None:
        workspace, executor = self.workspaces.get(namespace, name), self.executors.get(namespace, name)
        if workspace is None or workspace.metadata.deletion_timestamp:
            return None
        is_its_own = executor and executor.metadata.controller_uid == workspace.metadata.uid
        return ExecutorState(workspace, executor if is_its_own else None, datetime.now(UTC))

    async def usable(self, namespace: str, name: str, uid: str) -> WorkspaceSnapshot:
        """That very snapshot, and never a later one of its name."""
        snapshot = self.snapshots.get(namespace, name)
        if not (snapshot and snapshot.is_ready and snapshot.metadata.uid == uid) and is_object_name(name):
            found = await self._cluster.get(kinds.SNAPSHOT, namespace, name)
            snapshot = WorkspaceSnapshot.model_validate(found) if found else None
        if not (snapshot and snapshot.is_ready and snapshot.metadata.uid == uid):
            raise FailedError(Failure.MISSING, f"The snapshot {name} was deleted, or has expired.")
        return snapshot

    def unfilled(self, namespace: str, name: str) -> tuple[kinds.Kind, Metadata] | None:
        """The claim that waits for a snapshot, or the ephemeral pod that does."""
        if claim := self._unfilled.get(namespace, name):
            return kinds.CLAIM, claim
        pod = self._pods.get(namespace, name) or self._warm_pods.get(namespace, name)
        is_waiting = pod and pod.is_ephemeral and UNFILLED_LABEL in pod.metadata.labels
        return (kinds.POD, pod.metadata) if pod and is_waiting else None

    async def is_awaited(self, snapshot: WorkspaceSnapshot) -> bool:
        """Only Kubernetes itself can say no: a fork may have been made a moment ago."""
        if any(map(snapshot.is_awaited_by, self.workspaces.values())):
            return True
        async for page in self._cluster.pages(kinds.WORKSPACE, snapshot.metadata.namespace):
            forks = (each for each in page["items"] if "from" in each.get("spec", {}))
            if any(snapshot.is_awaited_by(Workspace.model_validate(each)) for each in forks):
                return True
        return False

    def pod_with(self, claim: Metadata) -> Pod | None:
        pods = [
            pod for each in (self._pods, self._warm_pods) for pod in each.grouped(claim.namespace, claim.name)
        ]
        return next((pod for pod in pods if pod.serving and pod.metadata.controller_uid), None)

    async def pod_of(self, standing: ExecutorState) -> Pod | None:
        """For one that is off it asks for a files pod, which spends no budget."""
        if (executor := standing.executor) is None or not standing.settled or standing.has_no_files:
            return None
        will_run = standing.wanted and (executor.status.pod_name or standing.obstacle is None)
        if not will_run and FILES_ANNOTATION not in executor.metadata.annotations:
            with unless_overtaken():
                change = {"metadata": {"annotations": {FILES_ANNOTATION: "true"}}}
                await self._cluster.patch(kinds.EXECUTOR, executor.metadata, change, if_unchanged=False)
        name = executor.status.pod_name if will_run else executor.status.files_pod_name
        pod = self._pods.get(executor.metadata.namespace, name or "")
        return pod if pod and pod.serving and pod.metadata.controller_uid == executor.metadata.uid else None


def why_not_running(standing: ExecutorState) -> str:
    if standing.has_no_files:
        return NO_FILES
    running = standing.workspace.status.condition("Running")
    return running.message if running and standing.wanted else "A pod for its files is starting."


def _volume_name(pod: Pod) -> str:
    return pod.metadata.name if pod.is_ephemeral else pod.claim_name or ""


def _metadata_of(manifest: Manifest) -> Metadata:
    return Metadata.model_validate(manifest["metadata"])
