import asyncio
import re
import shlex
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.in_flight import counted
from execbay_api.core.job_error import JobError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import IsOver
from execbay_api.executors.sandbox import Container
from execbay_api.features.commands.handles import token_for
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.jail.runs import Run, follow
from execbay_api.features.jobs.models import Job, JobList, JobSummary, RunRequest, SSHRunRequest
from execbay_api.features.jobs.output import READ_BYTES, Output
from execbay_api.features.jobs.runner import Order, Runner
from execbay_api.features.jobs.store import Store
from execbay_api.features.targets import outbound
from execbay_api.features.targets.pins import Pins
from execbay_api.features.targets.service import Targets
from execbay_api.features.vault.service import Vault
from execbay_crds.job import CANCEL_ANNOTATION, FOLLOWED_ANNOTATION, ExecutorJob, Failure
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, KubeError

_PLACEHOLDER = re.compile(r"(\{\{|\$\{)\s*vault(-agent)?://", re.IGNORECASE)
_WAITS = 100
_LOOK_SECONDS = 1
# For the job's replica to learn that it has a follower, and to write what the job has printed so far.
_FIRST_OUTPUT_SECONDS = 1
_CANCEL_SECONDS = 5
_RACE_SECONDS = 0.25


class Jobs:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        jobs: Cache[ExecutorJob],
        runner: Runner,
        store: Store,
        vault: Vault,
        targets: Targets,
        files: Files,
        transfers: Transfers,
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._jobs = jobs
        self._runner = runner
        self._store = store
        self._vault = vault
        self._targets = targets
        self._files = files
        self._transfers = transfers
        self._waits: Counter[WorkspaceRef] = Counter()

    async def run(self, caller: Caller, request: RunRequest, is_over: IsOver, key: str | None = None) -> Job:
        return await self._submit(caller, request, lambda: self._order_jail(caller, request), is_over, key)

    async def run_over_ssh(
        self, caller: Caller, request: SSHRunRequest, is_over: IsOver, key: str | None = None
    ) -> Job:
        return await self._submit(caller, request, lambda: self._order_ssh(caller, request), is_over, key)

    async def _order_jail(self, caller: Caller, request: RunRequest) -> Order:
        argv = request.argv or ["/bin/sh", "-c", "--", request.command or ""]
        _refuse_placeholders(
            [*argv, *request.env.values()], 'Pass it by env, as {"TOKEN": "vault://service/key"}.'
        )
        run = Run(
            argv, request.network, request.workspace, request.timeout, has_input=False, most_output=READ_BYTES
        )
        secrets = {name: await self._vault.fetch(caller, ref) for name, ref in request.references.items()}
        for name, value in request.env.items():
            run.give(name, secrets[name]) if name in secrets else run.set(name, value.encode())

        async def work(_: Caller, container: Container, output: Output) -> int:
            async def keep(data: bytes, _: bool) -> None:
                await output.append(data)

            async with run.started(container.stream) as channel:
                channel.close()
                ending = await follow(channel, keep)
            if ending.error:
                raise JobError(ending.error, ending.message or "")
            return ending.exit_code

        return Order(request.command or shlex.join(argv), list(secrets.values()), work, argv=request.argv)

    async def _order_ssh(self, caller: Caller, request: SSHRunRequest) -> Order:
        _refuse_placeholders([request.command], "ssh-run sends no secret to a server.")
        route = await self._targets.find(caller, request.host_ref, request.target_id)
        key = await self._vault.fetch(caller, route.key)
        path = FilePath.from_text(request.stdin_path) if request.stdin_path else None
        stat = (await self._files.read(caller, path))[0] if path else None
        if stat and stat.type != "file":
            raise ApiError(
                Code.IS_A_FOLDER, f"stdin_path: {request.stdin_path!r} is a folder. Make an archive of it."
            )

        async def work(current: Caller, container: Container, output: Output) -> int:
            pins = await Pins.load(self._cluster, current.workspace)
            stdin = self._transfers.download(current, path, stat, range(stat.size)) if path and stat else None
            async with outbound.logged_in(container.stream, route.hops, key, pins) as connection:
                return await outbound.run(connection, request.command, stdin, output.append, request.timeout)

        return Order(request.command, [key], work, route.target.destination.ref)

    async def list_own(self, caller: Caller) -> JobList:
        caller.require("executor.run")
        await self._reads.catch_up(caller.workspace_ref, self._jobs)
        jobs = self._store.all_of(caller.workspace)
        return JobList(jobs=[JobSummary.of(job) for job in jobs if _is_own(job, caller)])

    async def read(
        self, caller: Caller, job_id: str, wait: float, is_over: IsOver, offset: int | None = None
    ) -> Job:
        """Waits for the job's end, and with an `offset` also for output past that."""
        job = await self._find(caller, job_id)
        reply = Job.of(job, offset)
        if job.status.finished:
            return reply
        if offset is not None and FOLLOWED_ANNOTATION not in job.metadata.annotations:
            await self._store.mark(job, FOLLOWED_ANNOTATION)
            wait = max(wait, _FIRST_OUTPUT_SECONDS)
        if reply.output or not wait:
            return reply
        if self._waits[caller.workspace_ref] >= _WAITS:
            raise ApiError(Code.TOO_MANY_REQUESTS, f"{_WAITS} calls already wait for this workspace's jobs.")
        deadline = time.monotonic() + wait
        with counted(self._waits, caller.workspace_ref):
            while (left := deadline - time.monotonic()) > 0 and not await is_over():
                seen = self._cached(job)
                if seen.status.finished:
                    break
                if offset is not None and seen.metadata.generation > job.metadata.generation:
                    job = await self._find(caller.current(), job_id)
                    if (reply := Job.of(job, offset)).output or job.status.finished:
                        return reply
                else:
                    await self._view.change(caller.workspace_ref, min(left, _LOOK_SECONDS))
        return Job.of(await self._find(caller.current(), job_id), offset)

    async def cancel(self, caller: Caller, job_id: str) -> Job:
        """The job's own replica ends it, and so can say how far it came. An ended job stays as it is."""
        if (job := await self._find(caller, job_id)).status.finished:
            return Job.of(job)
        with audit.recording(caller, "job.cancel", id=job_id):
            await self._store.mark(job, CANCEL_ANNOTATION)
        await self._view.until(
            caller.workspace_ref, lambda: self._cached(job).status.finished, _CANCEL_SECONDS
        )
        if not self._cached(job).status.finished:
            message = "The job was cancelled, but its API replica has not answered. Check its effects."
            failure = Failure(error="cancelled", message=message, ended_at=datetime.now(UTC))
            await self._store.fail_unless_ended(caller.workspace, job_id, failure)
        return Job.of(await self._find(caller.current(), job_id))

    async def _find(self, caller: Caller, job_id: str) -> ExecutorJob:
        caller.require("executor.run")
        if (job := await self._store.read(caller.workspace, job_id)) is None or not _is_own(job, caller):
            raise ApiError(Code.JOB_NOT_FOUND, "No such job of yours. The last 100 are kept, for a day.")
        return job

    def _cached(self, job: ExecutorJob) -> ExecutorJob:
        cached = self._jobs.get(job.metadata.namespace, job.metadata.name)
        return cached if cached and cached.metadata.uid == job.metadata.uid else job

    async def _submit(
        self,
        caller: Caller,
        request: RunRequest | SSHRunRequest,
        order: Callable[[], Awaitable[Order]],
        is_over: IsOver,
        key: str | None,
    ) -> Job:
        caller.require("executor.run")
        name = f"{caller.workspace_ref.name}-{token_for(caller.identity, key)[:20]}"
        body = request.model_dump_json(exclude={"wait"}, exclude_defaults=True)
        fingerprint = token_for(f"{caller.identity}{key}", body) if key else None
        if fingerprint and await self._is_repeat(caller, name, fingerprint):
            return await self.read(caller, name, request.wait, is_over)
        try:
            record, task = await self._runner.submit(caller, await order(), name, fingerprint, is_over)
        except (ApiError, KubeError) as error:
            if not (fingerprint and await self._lost_a_race(caller, name, fingerprint, error)):
                raise
            return await self.read(caller, name, request.wait, is_over)
        deadline = time.monotonic() + request.wait
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.wait([task], timeout=min(left, _LOOK_SECONDS))
            if task.done() or await is_over():
                break
        # A key that was revoked during a long wait gets none of what came of it.
        caller.current().require("executor.run")
        return Job.of(record.job)

    async def _is_repeat(self, caller: Caller, name: str, fingerprint: str) -> bool:
        earlier = await self._store.read(caller.workspace, name)
        if earlier and earlier.spec.fingerprint != fingerprint:
            raise ApiError(Code.IDEMPOTENCY_CONFLICT, "This Idempotency-Key was used with another body.")
        return earlier is not None

    async def _lost_a_race(
        self, caller: Caller, name: str, fingerprint: str, error: ApiError | KubeError
    ) -> bool:
        """A call with the same key may have taken the name, or the last use or place in the queue."""
        match error:
            case KubeError(status=409):
                pass
            case ApiError(code=Code.SECRET_USED_UP | Code.TOO_MANY_JOBS):
                namespace = caller.workspace_ref.namespace
                await self._view.until(
                    caller.workspace_ref, lambda: self._jobs.get(namespace, name), _RACE_SECONDS
                )
            case _:
                return False
        return await self._is_repeat(caller, name, fingerprint)


def _is_own(job: ExecutorJob, caller: Caller) -> bool:
    """By the credential's name, so that a key which is rotated can still read and cancel its jobs."""
    return job.spec.requester.name == caller.name


def _refuse_placeholders(texts: Iterable[str], advice: str) -> None:
    if any(map(_PLACEHOLDER.search, texts)):
        raise ApiError(Code.INVALID_REFERENCE, f"A placeholder for a secret is not replaced here. {advice}")
