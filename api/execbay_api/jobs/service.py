import asyncio
import re
import shlex
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from execbay_api.auth.caller import Caller
from execbay_api.commands.handles import token_for
from execbay_api.counting import counted
from execbay_api.directory import Address, Directory
from execbay_api.errors import ApiError
from execbay_api.files.paths import FilePath
from execbay_api.files.service import Files
from execbay_api.files.transfers import Transfers
from execbay_api.jail.containers import Container
from execbay_api.jail.runs import Run, follow
from execbay_api.jobs.errors import JobError
from execbay_api.jobs.models import Job, RunRequest, SSHRunRequest
from execbay_api.jobs.output import READ_BYTES, Output
from execbay_api.jobs.runner import Order, Runner
from execbay_api.jobs.store import Store
from execbay_api.targets import outbound
from execbay_api.targets.pins import Pins
from execbay_api.targets.service import Targets
from execbay_api.vault.service import Vault
from execbay_kube.cluster import KubeError

IsOver = Callable[[], Awaitable[bool]]

_PLACEHOLDER = re.compile(r"(\{\{|\$\{)\s*vault(-agent)?://", re.IGNORECASE)
_WAITS = 100
_LOOK_SECONDS = 1


class Jobs:
    def __init__(
        self,
        directory: Directory,
        runner: Runner,
        store: Store,
        vault: Vault,
        targets: Targets,
        files: Files,
        transfers: Transfers,
    ) -> None:
        self._directory = directory
        self._runner = runner
        self._store = store
        self._vault = vault
        self._targets = targets
        self._files = files
        self._transfers = transfers
        self._waits: Counter[Address] = Counter()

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
        run = Run(argv, request.network, request.workspace, request.timeout, most_output=READ_BYTES)
        secrets = {name: await self._vault.fetch(caller, ref) for name, ref in request.references.items()}
        for name, value in request.env.items():
            run.give(name, secrets[name]) if name in secrets else run.set(name, value.encode())

        async def work(_: Caller, container: Container, output: Output) -> int:
            async def keep(data: bytes, _: bool) -> None:
                output.append(data)

            async with run.started(container.stream) as channel:
                channel.close()
                ending = await follow(channel, keep)
            if ending.error:
                raise JobError(ending.error, ending.message or "")
            return ending.exit_code

        return Order(request.command or shlex.join(argv), list(secrets.values()), work)

    async def _order_ssh(self, caller: Caller, request: SSHRunRequest) -> Order:
        _refuse_placeholders([request.command], "ssh-run sends no secret to a server.")
        route = await self._targets.find(caller, request.host_ref, request.target_id)
        key = await self._vault.fetch(caller, route.key)
        path = FilePath.from_text(request.stdin_path) if request.stdin_path else None
        stat = (await self._files.read(caller, path))[0] if path else None
        if stat and stat.type != "file":
            raise ApiError(
                "is_a_folder", f"stdin_path: {request.stdin_path!r} is a folder. Make an archive of it."
            )

        async def work(current: Caller, container: Container, output: Output) -> int:
            pins = await Pins.load(self._directory.cluster, current.workspace)
            stdin = self._transfers.download(current, path, stat, range(stat.size)) if path and stat else None
            async with outbound.logged_in(container.stream, route.hops, key, pins) as connection:
                return await outbound.run(connection, request.command, stdin, output.append, request.timeout)

        return Order(request.command, [key], work, route.target.destination.ref)

    async def read(self, caller: Caller, job_id: str, wait: float, is_over: IsOver) -> Job:
        caller.require("executor.run")
        job, deadline = await self._store.read(caller.workspace, job_id), time.monotonic() + wait
        if job is None or job.spec.requester.name != caller.name:
            raise ApiError("job_not_found", "No such job of yours. The last 100 are kept, for a day.")
        if job.status.finished or not wait:
            return Job.of(job)
        if self._waits[caller.address] >= _WAITS:
            raise ApiError("too_many_requests", f"{_WAITS} calls already wait for this workspace's jobs.")
        with counted(self._waits, caller.address):
            while (left := deadline - time.monotonic()) > 0 and not await is_over():
                cached = self._directory.jobs.get(caller.address.namespace, job_id)
                if cached and cached.status.finished:
                    break
                await self._directory.change(caller.address, min(left, _LOOK_SECONDS))
        return await self.read(caller.current(), job_id, 0, is_over)

    async def _submit(
        self,
        caller: Caller,
        request: RunRequest | SSHRunRequest,
        order: Callable[[], Awaitable[Order]],
        is_over: IsOver,
        key: str | None,
    ) -> Job:
        caller.require("executor.run")
        name = f"{caller.address.name}-{token_for(caller.identity, key)[:20]}"
        body = request.model_dump_json(exclude={"wait"}, exclude_defaults=True)
        fingerprint = token_for(f"{caller.identity}{key}", body) if key else None
        if key and (earlier := await self._store.read(caller.workspace, name)):
            if earlier.spec.fingerprint != fingerprint:
                raise ApiError("idempotency_conflict", "This Idempotency-Key was used with another body.")
            return await self.read(caller, name, request.wait, is_over)
        try:
            record, task = await self._runner.submit(caller, await order(), name, fingerprint)
        except KubeError as error:
            if not (key and error.status == 409):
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


def _refuse_placeholders(texts: Iterable[str], advice: str) -> None:
    if any(map(_PLACEHOLDER.search, texts)):
        raise ApiError("invalid_reference", f"A placeholder for a secret is not replaced here. {advice}")
