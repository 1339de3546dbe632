"""Clears away the API's jobs, SSH sessions, ports and clients, and fails a job whose replica is gone."""

from datetime import UTC, datetime, timedelta

from execbay_crds.connected_client import ConnectedClient
from execbay_crds.job import ExecutorJob
from execbay_crds.port import WorkspacePort
from execbay_crds.ssh_session import SSHSession
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken

_KEPT = timedelta(hours=24)
_KEPT_JOBS = 100


class ExpiryReconciler:
    def __init__(
        self,
        cluster: Cluster,
        jobs: Cache[ExecutorJob],
        sessions: Cache[SSHSession],
        ports: Cache[WorkspacePort],
        clients: Cache[ConnectedClient],
    ) -> None:
        self._cluster = cluster
        self._jobs = jobs
        self._expiring = (sessions, ports, clients)

    async def reconcile(self, namespace: str, workspace_name: str) -> float | None:
        now, jobs = datetime.now(UTC), self._jobs.grouped(namespace, workspace_name)
        moments: list[datetime] = []
        for job in jobs:
            if job.status.is_abandoned(now):
                with unless_overtaken():
                    status = job.status.given_up(now).manifest()
                    await self._cluster.patch(kinds.JOB, job.metadata, {"status": status})
            elif job.status.lease_until and not job.status.finished:
                moments.append(job.status.lease_until)
        finished = [(job.status.ended_at or now, job.metadata) for job in jobs if job.status.finished]
        for rank, (ended_at, metadata) in enumerate(sorted(finished, key=lambda each: each[0], reverse=True)):
            if rank >= _KEPT_JOBS or ended_at + _KEPT <= now:
                await self._cluster.delete(kinds.JOB, metadata)
            else:
                moments.append(ended_at + _KEPT)
        for cache in self._expiring:
            for each in cache.grouped(namespace, workspace_name):
                if each.spec.expires_at <= now:
                    with unless_overtaken():
                        await self._cluster.delete(cache.kind, each.metadata, only_if_unchanged=True)
                else:
                    moments.append(each.spec.expires_at)
        return (min(moments) - now).total_seconds() if moments else None
