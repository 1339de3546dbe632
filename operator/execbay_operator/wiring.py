"""The operator's parts, put together."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from execbay_crds.access import AccessRequest
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.hosts import HOSTS_LABEL
from execbay_crds.job import ExecutorJob
from execbay_crds.link import ShareLink
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.pool import POOL_LABEL
from execbay_crds.port import WorkspacePort
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.background import Launch
from execbay_kube.cache import Cache
from execbay_kube.hosts import Accepted
from execbay_kube.streams import Streams
from execbay_operator.accounts.parts import Accounts
from execbay_operator.adapters.bindings import Bindings
from execbay_operator.adapters.knocking import Knocking
from execbay_operator.adapters.roster import Roster
from execbay_operator.adapters.ssh_service import SSHService
from execbay_operator.adapters.trail import Trail
from execbay_operator.adapters.warnings import Warnings
from execbay_operator.adapters.workspace_parts import WorkspaceParts
from execbay_operator.core.intake import Intake
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import Key, WorkQueue
from execbay_operator.dependents.access import AccessReconciler
from execbay_operator.dependents.expiry import ExpiryReconciler
from execbay_operator.dependents.links import LinkReconciler
from execbay_operator.dependents.targets import TargetReconciler
from execbay_operator.dependents.webhook import Webhook
from execbay_operator.model.warm_pods import HANDOVER_FIRST_SECONDS, WarmPods
from execbay_operator.pools.reconcile import PoolReconciler
from execbay_operator.workspaces.reconcile import Reconciler

Dependent = TypeVar(
    "Dependent", ShareLink, AccessRequest, SSHTarget, SSHSession, ExecutorJob, WorkspacePort, ConnectedClient
)


class Parts(NamedTuple):
    # Those that kopf's events wake.
    queues: list[WorkQueue]
    # For a change of the object that routes an account's address.
    wake_account: Callable[[Key], None]
    # Launches all that writes. Until then the queues only remember what woke them.
    act: Callable[[Launch], Awaitable[None]]


async def watch(cluster: kube.Cluster, streams: Streams, settings: Settings, launch: Launch) -> Parts:
    """Launches all that only reads."""

    def cache_of(
        resource: type[Dependent], *woken: str, convert: Callable[[Manifest], Dependent] | None = None
    ) -> Cache[Dependent]:
        """These are kept in caches of our own, since only their spec tells which workspace they belong to."""
        return Cache(
            cluster,
            kinds.Kind.of(resource),
            settings.namespaces,
            convert or resource.model_validate,
            lambda changed: wake((changed.metadata.namespace, changed.spec.workspace), *woken),
            group_by=lambda each: each.spec.workspace,
        )

    def wake(key: Key, *names: str) -> None:
        for name in names:
            queues[name].wake(key)

    def wake_for_hosts(changed: Accepted) -> None:
        wake((changed.metadata.namespace, changed.metadata.labels.get(WORKSPACE_LABEL, "")), "targets")

    def pool_watch(kind: kinds.Kind, selector: str) -> Cache[Metadata]:
        def wake_pool(changed: Metadata) -> None:
            name = changed.labels[POOL_LABEL] if selector else changed.name
            key = changed.namespace, name
            # A pass over the pool would take its time from the handover that caused the change.
            rest = max(0, HANDOVER_FIRST_SECONDS - warm_pods.calm_for(key))
            asyncio.get_running_loop().call_later(rest, pools.wake, key)

        return Cache(
            cluster,
            kind,
            settings.namespaces,
            lambda each: Metadata.model_validate(each["metadata"]),
            wake_pool,
            selector,
        )

    def wake_templates(before: Metadata | None, after: Metadata | None) -> None:
        is_as_it_was = before and after and (before.uid, before.generation) == (after.uid, after.generation)
        if (pool := after or before) and not is_as_it_was:
            accounts.wake_for_pool((pool.namespace, pool.name))

    def wake_workspace(key: Key) -> None:
        wake(key, "workspaces")

    warm_pods, ssh_service = WarmPods(), SSHService(cluster, settings, wake_workspace)
    bindings = Bindings(cluster, settings.namespaces, wake_workspace)
    warnings = Warnings(cluster, settings.namespaces, wake_workspace)
    parts = WorkspaceParts(cluster, settings.namespaces, lambda key: wake(key, *queues))
    roster = Roster(cluster, settings)
    trail = Trail(cluster, roster.workspaces, settings)
    knocking = Knocking(streams, settings, wake_workspace)
    accounts = Accounts(cluster, roster, settings, wake_workspace, lambda key: wake(key, "links", "requests"))
    pools = WorkQueue(PoolReconciler(cluster, streams, warm_pods, warnings, settings).reconcile, "pools")
    links, requests = cache_of(ShareLink, "links"), cache_of(AccessRequest, "requests", "webhook")
    targets, sessions = cache_of(SSHTarget, "targets"), cache_of(SSHSession, "expiry")
    ports = cache_of(WorkspacePort, "expiry")
    clients = cache_of(ConnectedClient, "expiry", "links", "requests")
    jobs = cache_of(ExecutorJob, "expiry", convert=ExecutorJob.without_output)
    accepted = Cache(
        cluster, kinds.CONFIG_MAP, settings.namespaces, Accepted.read, wake_for_hosts, HOSTS_LABEL
    )
    passes: dict[str, Callable[[str, str], Awaitable[float | None]]] = {
        "workspaces": Reconciler(
            cluster,
            parts,
            streams,
            ssh_service,
            warm_pods,
            bindings,
            warnings,
            roster,
            trail,
            knocking,
            settings,
        ).reconcile,
        "links": LinkReconciler(cluster, links, settings).reconcile,
        "requests": AccessReconciler(cluster, requests).reconcile,
        "webhook": Webhook(cluster, requests, settings).reconcile,
        "targets": TargetReconciler(cluster, targets, accepted).reconcile,
        "expiry": ExpiryReconciler(cluster, jobs, sessions, ports, clients).reconcile,
    }
    intakes = {"workspaces": Intake(settings.starts_at_once, roster.is_new, parts.awaits_node)}
    queues: dict[str, WorkQueue] = {
        name: WorkQueue(each, name, roster.is_starting, intakes.get(name)) for name, each in passes.items()
    }
    caches: list[Cache[Any]] = [
        links,
        requests,
        targets,
        sessions,
        ports,
        clients,
        jobs,
        accepted,
        bindings.cache,
        warnings.cache,
        trail.switches,
        *accounts.caches,
        *parts.caches,
    ]
    declared_pools = pool_watch(kinds.POOL, "")
    declared_pools.on_transition(wake_templates)
    caches += [
        declared_pools,
        *(pool_watch(kind, POOL_LABEL) for kind in (kinds.POD, kinds.CLAIM)),
    ]
    for cache in caches:
        launch(cache.run())
    # A pass that took a cache which is still loading for an empty one would undo what is right.
    await asyncio.gather(*(cache.loaded() for cache in caches))

    async def act(launch: Launch) -> None:
        await ssh_service.recall(bindings.cache.scopes)
        roster.take_over()
        trail.take_over()
        accounts.act(launch)
        launch(streams.run())
        launch(ssh_service.run())
        for queue in (pools, *queues.values()):
            launch(queue.run())

    return Parts(list(queues.values()), accounts.wake_for_route, act)
