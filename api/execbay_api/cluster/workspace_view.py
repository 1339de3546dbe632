"""A workspace as the caches show it: its account, its credentials, its executor and its pod."""

from datetime import UTC, datetime

from execbay_api.cluster.caches import WATCH_SECONDS, Caches, account_name
from execbay_api.cluster.derived import Derived
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.account import Account
from execbay_crds.executor import Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.holding import too_many_running
from execbay_crds.workspace import Workspace
from execbay_kube.credentials import AccountCredentials, Credentials
from execbay_kube.pods import Pod


class WorkspaceView:
    def __init__(self, caches: Caches) -> None:
        self.workspaces, self.executors, self.pods = caches.workspaces, caches.executors, caches.pods
        self.secrets, self.password_secrets = caches.secrets, caches.password_secrets
        self.requests, self.clients = caches.requests, caches.clients
        self.accounts, self.account_secrets = caches.accounts, caches.account_secrets
        self.change, self.until = caches.change, caches.until
        self._require_fresh = caches.require_fresh
        self.pods_for_commands: Derived[Pod] = Derived(caches)

    def workspace(self, workspace_ref: WorkspaceRef) -> Workspace | None:
        if not self.workspaces.covers(workspace_ref.namespace):
            return None
        self._require_fresh(workspace_ref.namespace)
        workspace = self.workspaces.get(*workspace_ref)
        return None if workspace is None or workspace.is_over(datetime.now(UTC)) else workspace

    def account(self, account_ref: AccountRef) -> Account | None:
        if not self.accounts.covers(account_ref.namespace):
            return None
        self._require_fresh(account_ref.namespace)
        account = self.accounts.get(*account_ref)
        return None if account is None or account.metadata.deletion_timestamp else account

    def account_of(self, workspace: Workspace) -> Account | None:
        account = self.accounts.get(workspace.metadata.namespace, account_name(workspace))
        return None if account is None or account.metadata.deletion_timestamp else account

    def workspaces_of(self, account: Account) -> list[Workspace]:
        """In the order of their names."""
        now = datetime.now(UTC)
        return [each for each in self.workspaces.grouped(*AccountRef.of(account)) if not each.is_over(now)]

    def account_credentials(self, account: Account) -> AccountCredentials:
        namespace = account.metadata.namespace
        return AccountCredentials(
            account,
            lambda name: (
                self.account_secrets.get(namespace, name) or self.password_secrets.get(namespace, name)
            ),
        )

    def credentials(self, workspace: Workspace) -> Credentials:
        namespace, account = workspace.metadata.namespace, self.account_of(workspace)
        return Credentials(
            workspace,
            lambda name: self.password_secrets.get(namespace, name) or self.secrets.get(namespace, name),
            self.account_credentials(account) if account else None,
            lambda: self.clients.grouped(namespace, workspace.metadata.name),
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
        account = self.account_of(workspace)
        return ExecutorState(workspace, self.executor(workspace), datetime.now(UTC), account)

    def is_on(self, workspace: Workspace) -> bool:
        """Whether it counts as one of its account's that run."""
        standing = ExecutorState(workspace, self.executor(workspace), datetime.now(UTC))
        return standing.wanted or standing.state == "Starting"

    def require_room_to_run(self, standing: ExecutorState) -> None:
        """Of two starts at once for the last place, the operator switches one off again."""
        if (account := standing.account) is None or account.spec.limits.running is None:
            return
        own = standing.workspace.metadata.uid
        others = (each for each in self.workspaces_of(account) if each.metadata.uid != own)
        if lack := too_many_running(account, sum(map(self.is_on, others))):
            raise ApiError(Code.QUOTA_EXCEEDED, lack)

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
        if pod is None or pod.metadata.controller_uid != executor.metadata.uid:
            return None
        # The operator has heard from its supervisors, and the kubelet's report is still to come.
        is_early = pod.phase == "Pending" and not files_only and executor.status.holds("Running")
        return pod.as_running() if is_early and pod.is_unreported else pod
