"""Jobs in Kubernetes. A result is written once: by the job's replica, or by whoever finds it gone."""

import asyncio
import contextlib
import time
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from execbay_api.auth.caller import Caller
from execbay_api.directory import Directory
from execbay_api.errors import ApiError
from execbay_api.jobs.errors import JobError
from execbay_crds.job import ExecutorJob, ExecutorJobSpec, ExecutorJobStatus
from execbay_crds.meta import is_object_name
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken

_LEASE = timedelta(seconds=20)
_RENEW_SECONDS = 5
_RETRY_SECONDS = 0.5
_PATIENCE_SECONDS = 120
# The operator keeps far fewer, so this is met only while it is down.
_STORED = 500


class Record:
    """A job that this replica runs."""

    def __init__(self, cluster: Cluster, job: ExecutorJob) -> None:
        self.job = job
        self._cluster = cluster
        self._writing = asyncio.Lock()

    async def keep_leased(self) -> NoReturn:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self.write()

    async def write(self, **changes: object) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        async with self._writing:
            while not self.job.status.finished and time.monotonic() < deadline:
                status = self.job.status.model_copy(update={**changes, "lease_until": _lease()}).manifest()
                try:
                    written = await self._cluster.patch(kinds.JOB, self.job.metadata, {"status": status})
                except KubeError as error:
                    if error.status == 404:
                        break
                    await self._reload(at_once=error.status == 409)
                else:
                    self.job = ExecutorJob.model_validate(written)
                    return
        raise JobError("outcome_unknown", "The job's record was deleted or given up, so the job was ended.")

    async def _reload(self, at_once: bool) -> None:
        await asyncio.sleep(0 if at_once else _RETRY_SECONDS)
        with contextlib.suppress(KubeError):
            metadata = self.job.metadata
            if found := await self._cluster.get(kinds.JOB, metadata.namespace, metadata.name):
                self.job = ExecutorJob.model_validate(found)


class Store:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    def all_of(self, workspace: Workspace) -> list[ExecutorJob]:
        """Without their output; the newest first."""
        jobs = self._directory.jobs.grouped(workspace.metadata.namespace, workspace.metadata.name)
        now = datetime.now(UTC)
        return sorted(jobs, key=lambda job: job.status.started_at or job.status.ended_at or now, reverse=True)

    def require_room(self, caller: Caller) -> None:
        if len(self._directory.jobs.grouped(*caller.address)) >= _STORED:
            raise ApiError("too_many_jobs", f"{_STORED} jobs wait for the operator to clear them away.")

    async def create(self, caller: Caller, name: str, spec: ExecutorJobSpec, is_queued: bool) -> Record:
        metadata = caller.workspace.child_metadata(name)
        status = ExecutorJobStatus(
            state="Queued" if is_queued else "Running",
            started_at=None if is_queued else datetime.now(UTC),
            lease_until=_lease(),
        )
        manifest = {"metadata": metadata, "spec": spec.manifest(), "status": status.manifest()}
        cluster = self._directory.cluster
        return Record(cluster, ExecutorJob.model_validate(await cluster.create(kinds.JOB, manifest)))

    async def read(self, workspace: Workspace, name: str) -> ExecutorJob | None:
        """Live, since the cache holds no output."""
        cluster, namespace = self._directory.cluster, workspace.metadata.namespace
        while is_object_name(name):
            if (found := await cluster.get(kinds.JOB, namespace, name)) is None:
                break
            job, now = ExecutorJob.model_validate(found), datetime.now(UTC)
            is_ours = job.metadata.controller_uid in (None, workspace.metadata.uid)
            if job.spec.workspace != workspace.metadata.name or not is_ours:
                break
            if not job.status.is_abandoned(now):
                return job
            with unless_overtaken():
                await cluster.patch(kinds.JOB, job.metadata, {"status": job.status.given_up(now).manifest()})
        return None


def _lease() -> datetime:
    return datetime.now(UTC) + _LEASE
