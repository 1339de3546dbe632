"""A workspace as the caches show it: its credentials, its executor and its pod."""

from datetime import UTC, datetime

from execbay_api.cluster.caches import WATCH_SECONDS, Caches
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.executor import Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.workspace import Workspace
from execbay_kube.credentials import Credentials
from execbay_kube.pods import Pod


class WorkspaceView:
    def __init__(self, caches: Caches) -> None:
        self.workspaces, self.executors, self.pods = caches.workspaces, caches.executors, caches.pods
        self.secrets, self.password_secrets = caches.secrets, caches.password_secrets
        self.requests = caches.requests
        self.change, self.until = caches.change, caches.until
        self._require_fresh = caches.require_fresh

    def workspace(self, workspace_ref: WorkspaceRef) -> Workspace | None:
        if not self.workspaces.covers(workspace_ref.namespace):
            return None
        self._require_fresh(workspace_ref.namespace)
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
        await self.until(WorkspaceRef.of(workspace), lambda: credentials.signing_key, WATCH_SECONDS)
        if credentials.signing_key is None:
            raise ApiError(
                Code.EXECUTOR_NOT_READY, "The operator has not yet made the workspace's signing key."
            )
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
