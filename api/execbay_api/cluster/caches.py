"""Copies of the cluster's objects, kept by watches, so that a call causes no Kubernetes request."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.access import AccessRequest
from execbay_crds.account import Account
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.executor import Executor
from execbay_crds.hosts import HOSTS_LABEL
from execbay_crds.job import ExecutorJob
from execbay_crds.keys import ACCOUNT_KEY_LABEL
from execbay_crds.link import ShareLink
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL, Manifest, Resource
from execbay_crds.passwords import PASSWORDS_LABEL
from execbay_crds.port import WorkspacePort
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_crds.vault import VAULT_LABEL
from execbay_crds.workspace import Workspace
from execbay_crds.workspace_template import WorkspaceTemplate
from execbay_kube import kinds, secrets
from execbay_kube.cache import STALE_SECONDS, Cache
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import Stored
from execbay_kube.hosts import Accepted
from execbay_kube.pods import Pod

# How long a watch may take to bring what is known to exist.
WATCH_SECONDS = 2
_POLL_SECONDS = 0.02

T = TypeVar("T")
_Dependent = TypeVar(
    "_Dependent",
    ShareLink,
    SSHTarget,
    AccessRequest,
    ExecutorJob,
    SSHSession,
    WorkspaceSnapshot,
    WorkspacePort,
    ConnectedClient,
)


class Caches:
    """A process watches only the kinds that it asked for while it was put together."""

    def __init__(self, cluster: Cluster, namespaces: Sequence[str]) -> None:
        self.in_use: list[Cache[Any]] = []
        # Grows with every change of any object, so what was worked out from them can be kept until then.
        self.version = 0
        self._cluster = cluster
        self._namespaces = namespaces
        self._is_running = False
        self._fresh_until: dict[str, float] = {}
        self._changes: WeakValueDictionary[WorkspaceRef, asyncio.Event] = WeakValueDictionary()

    @cached_property
    def workspaces(self) -> Cache[Workspace]:
        return self._watch(kinds.WORKSPACE, Workspace.model_validate, self._named, group_by=account_name)

    @cached_property
    def accounts(self) -> Cache[Account]:
        return self._watch(
            kinds.ACCOUNT,
            Account.model_validate,
            lambda each: self._announce_account(each.metadata.namespace, each.metadata.name),
        )

    @cached_property
    def account_secrets(self) -> Cache[Stored]:
        return self._watch(
            kinds.SECRET,
            Stored.read,
            lambda each: self._announce_account(
                each.metadata.namespace, each.metadata.labels.get(ACCOUNT_LABEL)
            ),
            ACCOUNT_KEY_LABEL,
        )

    @cached_property
    def templates(self) -> Cache[WorkspaceTemplate]:
        return self._watch(kinds.TEMPLATE, WorkspaceTemplate.model_validate, lambda _: None)

    @cached_property
    def executors(self) -> Cache[Executor]:
        return self._watch(kinds.EXECUTOR, Executor.model_validate, self._named)

    @cached_property
    def pods(self) -> Cache[Pod]:
        return self._watch(kinds.POD, Pod.read, self._labelled, WORKSPACE_LABEL)

    @cached_property
    def secrets(self) -> Cache[Stored]:
        return self._watch(kinds.SECRET, Stored.read, self._labelled, WORKSPACE_LABEL)

    @cached_property
    def password_secrets(self) -> Cache[Stored]:
        return self._watch(kinds.SECRET, Stored.read, self._labelled, f"{PASSWORDS_LABEL}=true")

    @cached_property
    def vault(self) -> Cache[dict[str, bytes]]:
        return self._watch(kinds.SECRET, secrets.entries, lambda _: None, f"{VAULT_LABEL}=true")

    @cached_property
    def hosts(self) -> Cache[Accepted]:
        return self._watch(kinds.CONFIG_MAP, Accepted.read, self._labelled, HOSTS_LABEL)

    @cached_property
    def links(self) -> Cache[ShareLink]:
        return self._by_workspace(kinds.LINK, ShareLink.model_validate)

    @cached_property
    def snapshots(self) -> Cache[WorkspaceSnapshot]:
        return self._by_workspace(kinds.SNAPSHOT, WorkspaceSnapshot.model_validate)

    @cached_property
    def ports(self) -> Cache[WorkspacePort]:
        return self._by_workspace(kinds.PORT, WorkspacePort.model_validate, WORKSPACE_LABEL)

    @cached_property
    def clients(self) -> Cache[ConnectedClient]:
        return self._by_workspace(kinds.CLIENT, ConnectedClient.model_validate, WORKSPACE_LABEL)

    @cached_property
    def targets(self) -> Cache[SSHTarget]:
        return self._by_workspace(kinds.TARGET, SSHTarget.model_validate)

    @cached_property
    def requests(self) -> Cache[AccessRequest]:
        return self._by_workspace(kinds.ACCESS, AccessRequest.model_validate, WORKSPACE_LABEL)

    @cached_property
    def jobs(self) -> Cache[ExecutorJob]:
        return self._by_workspace(kinds.JOB, ExecutorJob.without_output, WORKSPACE_LABEL)

    @cached_property
    def sessions(self) -> Cache[SSHSession]:
        return self._by_workspace(kinds.SESSION, SSHSession.model_validate, WORKSPACE_LABEL)

    async def run(self) -> None:
        self._is_running = True
        await asyncio.gather(*(cache.run() for cache in self.in_use))

    def require_fresh(self, namespace: str | None = None) -> None:
        """A revocation may have been missed, so a stale cache authorises nothing."""
        if not (self._is_fresh(namespace) if namespace else all(each.is_current for each in self.in_use)):
            message = f"Kubernetes has not answered for {STALE_SECONDS} seconds. Commands go on; try again."
            raise ApiError(Code.CLUSTER_UNREACHABLE, message)

    def _is_fresh(self, namespace: str) -> bool:
        """A call asks several times, so the caches are asked again only when their word has run out."""
        # Only namespaces that are served get here. Where all are, they share one watch.
        scope, now = namespace if self._namespaces else "", time.monotonic()
        if now >= self._fresh_until.get(scope, -math.inf):
            self._fresh_until[scope] = min(cache.fresh_until(namespace) for cache in self.in_use)
        return now < self._fresh_until[scope]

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

    def _watch(
        self,
        kind: kinds.Kind,
        convert: Callable[[Manifest], T],
        on_change: Callable[[T], None],
        label_selector: str = "",
        group_by: Callable[[T], str] | None = None,
    ) -> Cache[T]:
        if self._is_running:
            raise RuntimeError(f"The cache of {kind.plural} was not asked for before the watches began.")
        cache = Cache(self._cluster, kind, self._namespaces, convert, on_change, label_selector, group_by)
        cache.on_transition(self._count_change)
        self.in_use.append(cache)
        return cache

    def _count_change(self, *_: object) -> None:
        self.version += 1

    def _by_workspace(
        self, kind: kinds.Kind, convert: Callable[[Manifest], _Dependent], label_selector: str = ""
    ) -> Cache[_Dependent]:
        return self._watch(
            kind,
            convert,
            lambda each: self._announce(WorkspaceRef(each.metadata.namespace, each.spec.workspace)),
            label_selector,
            group_by=lambda each: each.spec.workspace,
        )

    def _named(self, resource: Resource) -> None:
        self._announce(WorkspaceRef.of(resource))

    def _labelled(self, child: Pod | Stored | Accepted) -> None:
        self._announce(WorkspaceRef(child.metadata.namespace, child.metadata.labels.get(WORKSPACE_LABEL, "")))

    def _announce_account(self, namespace: str, name: str | None) -> None:
        for awaited in [each for each in self._changes if each.namespace == namespace]:
            if (workspace := self.workspaces.get(*awaited)) and account_name(workspace) == name:
                self._announce(awaited)

    def _announce(self, workspace_ref: WorkspaceRef) -> None:
        if changed := self._changes.pop(workspace_ref, None):
            changed.set()


async def watched_until(holds: Callable[[], object]) -> bool:
    """For objects that are no one workspace's, whose changes wake nobody. False if the watch lags."""
    deadline = time.monotonic() + WATCH_SECONDS
    while not holds() and time.monotonic() < deadline:  # noqa: ASYNC110 - it also depends on the clock
        await asyncio.sleep(_POLL_SECONDS)
    return bool(holds())


def account_name(workspace: Workspace) -> str:
    """Empty for none. Naming an account is not enough: the operator or the API must have let it in."""
    return workspace.status.account or (workspace.creator and workspace.spec.account) or ""
