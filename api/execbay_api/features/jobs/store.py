"""Jobs in Kubernetes. A result is written once: by the job's replica, or by whoever finds it gone."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.job_error import JobError
from execbay_crds.job import FOLLOWED_ANNOTATION, ExecutorJob, ExecutorJobSpec, ExecutorJobStatus, Failure
from execbay_crds.meta import is_object_name
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.swap import compare_and_swap

_LEASE = timedelta(seconds=20)
_RENEW_SECONDS = 5
_PUBLISH_SECONDS = 0.5
_PATIENCE_SECONDS = 120
# The operator keeps far fewer, so this is met only while it is down.
_STORED = 500


class Record:
    """A job that this replica runs."""

    def __init__(self, cluster: Cluster, jobs: Cache[ExecutorJob], job: ExecutorJob) -> None:
        self.job = job
        self._cluster = cluster
        self._jobs = jobs
        self._writing = asyncio.Lock()

    def is_marked(self, annotation: str) -> bool:
        """By any replica."""
        metadata = self.job.metadata
        cached = self._jobs.get(metadata.namespace, metadata.name)
        known = [metadata, cached.metadata] if cached and cached.metadata.uid == metadata.uid else [metadata]
        return any(annotation in each.annotations for each in known)

    async def keep_current(self, output: Callable[[], str]) -> NoReturn:
        """Renews the lease. The output is written only once someone follows it."""
        written_at = time.monotonic()
        while True:
            await asyncio.sleep(_PUBLISH_SECONDS)
            text = output() if self.is_marked(FOLLOWED_ANNOTATION) else ""
            if text != self.job.status.output or time.monotonic() - written_at >= _RENEW_SECONDS:
                await self.write(output=text)
                written_at = time.monotonic()

    async def write(self, **changes: object) -> None:
        cluster, metadata = self._cluster, self.job.metadata

        async def swap(job: ExecutorJob) -> None:
            if job.status.finished:
                raise _lost()
            status = job.status.model_copy(update={**changes, "lease_until": _lease()}).manifest()
            written = await cluster.patch(kinds.JOB, job.metadata, {"status": status})
            self.job = ExecutorJob.model_validate(written)

        async def reread() -> ExecutorJob:
            found = await cluster.get(kinds.JOB, metadata.namespace, metadata.name)
            if found is None or found["metadata"]["uid"] != metadata.uid:
                raise _lost()
            self.job = ExecutorJob.model_validate(found)
            return self.job

        async with self._writing:
            try:
                await compare_and_swap(self.job, swap, reread, patience=_PATIENCE_SECONDS)
            except KubeError:
                raise _lost() from None


class Store:
    def __init__(self, cluster: Cluster, jobs: Cache[ExecutorJob]) -> None:
        self._cluster = cluster
        self._jobs = jobs

    def all_of(self, workspace: Workspace) -> list[ExecutorJob]:
        """Without their output; the newest first."""
        jobs = self._jobs.grouped(workspace.metadata.namespace, workspace.metadata.name)
        now = datetime.now(UTC)
        return sorted(
            (job for job in jobs if _belongs(job, workspace)),
            # The time of creation has whole seconds only.
            key=lambda job: (
                job.metadata.creation_timestamp or now,
                job.status.started_at or job.status.ended_at or now,
            ),
            reverse=True,
        )

    def require_room(self, caller: Caller) -> None:
        if len(self._jobs.grouped(*caller.workspace_ref)) >= _STORED:
            raise ApiError(Code.TOO_MANY_JOBS, f"{_STORED} jobs wait for the operator to clear them away.")

    async def create(self, caller: Caller, name: str, spec: ExecutorJobSpec, is_queued: bool) -> Record:
        metadata = caller.workspace.child_metadata(name)
        status = ExecutorJobStatus(
            state="Queued" if is_queued else "Running",
            started_at=None if is_queued else datetime.now(UTC),
            lease_until=_lease(),
        )
        manifest = {"metadata": metadata, "spec": spec.manifest(), "status": status.manifest()}
        created = await self._cluster.create(kinds.JOB, manifest)
        return Record(self._cluster, self._jobs, ExecutorJob.model_validate(created))

    async def read(self, workspace: Workspace, name: str) -> ExecutorJob | None:
        """Live, since the cache holds no output."""

        def if_abandoned(job: ExecutorJob) -> Failure | None:
            return job.status.given_up(now) if job.status.is_abandoned(now := datetime.now(UTC)) else None

        return await self._fail(workspace, name, if_abandoned)

    async def fail_unless_ended(self, workspace: Workspace, name: str, failure: Failure) -> None:
        """In place of its replica, which ends the command when it next writes."""
        await self._fail(workspace, name, lambda job: None if job.status.finished else failure)

    async def mark(self, job: ExecutorJob, annotation: str) -> None:
        """Tells the job's replica, through its watch."""
        if annotation not in job.metadata.annotations:
            changes = {"metadata": {"annotations": {annotation: "true"}}}
            await self._cluster.patch(kinds.JOB, job.metadata, changes, if_unchanged=False)

    async def _fail(
        self, workspace: Workspace, name: str, judge: Callable[[ExecutorJob], Failure | None]
    ) -> ExecutorJob | None:
        cluster, namespace = self._cluster, workspace.metadata.namespace

        async def get() -> ExecutorJob | None:
            found = await cluster.get(kinds.JOB, namespace, name) if is_object_name(name) else None
            return job if found and _belongs(job := ExecutorJob.model_validate(found), workspace) else None

        async def swap(job: ExecutorJob | None) -> ExecutorJob | None:
            if job is None or (failure := judge(job)) is None:
                return job
            written = await cluster.patch(kinds.JOB, job.metadata, {"status": failure.manifest()})
            return ExecutorJob.model_validate(written)

        return await compare_and_swap(await get(), swap, get)


def _belongs(job: ExecutorJob, workspace: Workspace) -> bool:
    metadata = workspace.metadata
    return job.spec.workspace == metadata.name and job.metadata.controller_uid in (None, metadata.uid)


def _lease() -> datetime:
    return datetime.now(UTC) + _LEASE


def _lost() -> JobError:
    return JobError("outcome_unknown", "The job's record was deleted or given up, so the job was ended.")
