"""Clears away the jobs and SSH sessions that the API made, and fails a job whose replica has vanished."""

from datetime import UTC, datetime, timedelta

from execbay_crds.job import ExecutorJob
from execbay_crds.ssh_session import SSHSession
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken

_KEPT = timedelta(hours=24)
_KEPT_JOBS = 100


class ExpiryReconciler:
    def __init__(self, cluster: Cluster, jobs: Cache[ExecutorJob], sessions: Cache[SSHSession]) -> None:
        self._cluster = cluster
        self._jobs = jobs
        self._sessions = sessions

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
        for session in self._sessions.grouped(namespace, workspace_name):
            if session.spec.expires_at <= now:
                with unless_overtaken():
                    await self._cluster.delete(kinds.SESSION, session.metadata, only_if_unchanged=True)
            else:
                moments.append(session.spec.expires_at)
        return (min(moments) - now).total_seconds() if moments else None
