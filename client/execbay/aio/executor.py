"""Jobs, direct SSH and access requests."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote

from execbay.aio.transport import AsyncTransport
from execbay.errors import JobFailedError
from execbay.models import AccessRequest, Job, JobSummary, SSHAccess, Target, Targets

_WAIT_SECONDS = 100


class AsyncJobs:
    """With `wait`, a call returns the job once it is done, and raises if it has failed."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport
        self._route = f"{transport.project}/executor"

    async def run(
        self,
        command: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        network: bool = True,
        workspace: bool = True,
        timeout: float = 300,
        wait: bool = True,
    ) -> Job:
        """In the jail. A value of `env` may be a `vault://` reference."""
        what = {"command": command} if isinstance(command, str) else {"argv": list(command)}
        body = {
            **what,
            "env": dict(env or {}),
            "network": network,
            "workspace": workspace,
            "timeout": timeout,
        }
        return await self._submit("run", body, wait)

    async def ssh_run(
        self,
        host_ref: str | None,
        command: str,
        *,
        target_id: str | None = None,
        stdin_path: str | None = None,
        timeout: float = 300,
        wait: bool = True,
    ) -> Job:
        """On the target with that `ref`; or, with None, on the one with `target_id`."""
        target = {"host_ref": host_ref, "target_id": target_id}
        body = {**target, "command": command, "stdin_path": stdin_path, "timeout": timeout}
        return await self._submit("ssh-run", body, wait)

    async def get(self, job_id: str, *, wait: bool = False) -> Job:
        route, query = self._route_of(job_id), {"wait": _WAIT_SECONDS if wait else 0}
        while (
            job := Job(**await self._transport.call("GET", route, params=query))
        ).status != "done" and wait:
            if job.status == "failed":
                raise JobFailedError(job)
        return job

    async def follow(self, job_id: str, *, offset: int = 0) -> AsyncIterator[str]:
        """The masked output as it comes, from that byte on. After the last of it, a failed job raises."""
        while True:
            query = {"offset": offset, "wait": _WAIT_SECONDS}
            job = Job(**await self._transport.call("GET", self._route_of(job_id), params=query))
            if job.output:
                yield job.output
            if job.status == "done":
                return
            if job.status == "failed":
                raise JobFailedError(await self.get(job_id))
            offset = job.next_offset

    async def cancel(self, job_id: str) -> Job:
        """It fails with the error `cancelled`. One that has already ended is returned as it is."""
        return Job(**await self._transport.call("DELETE", self._route_of(job_id)))

    async def list(self) -> Sequence[JobSummary]:
        """Yours, the newest first."""
        listed = await self._transport.call("GET", f"{self._route}/jobs")
        return [JobSummary(**each) for each in listed["jobs"]]

    async def targets(self) -> Targets:
        return Targets(**await self._transport.call("GET", f"{self._route}/targets"))

    async def add_target(
        self,
        host: str,
        user: str,
        *,
        port: int = 22,
        ref: str | None = None,
        key: str | None = None,
        host_key: str | None = None,
        via: str | None = None,
        jump: Mapping[str, str | int] | None = None,
        notes: str | None = None,
    ) -> Target:
        """For the owner's client. `jump` is a bastion's `host`, `user`, `port` and `host_key`."""
        server = {"host": host, "user": user, "port": port, "host_key": host_key}
        body = {**server, "ref": ref, "key": key, "via": via, "jump": jump and dict(jump), "notes": notes}
        return Target(**await self._transport.call("POST", f"{self._route}/targets", json=body))

    async def remove_target(self, target_id: str) -> Target:
        """For the owner's client."""
        route = f"{self._route}/targets/{quote(target_id, safe='')}"
        return Target(**await self._transport.call("DELETE", route))

    def _route_of(self, job_id: str) -> str:
        return f"{self._route}/jobs/{quote(job_id, safe='')}"

    async def _submit(self, kind: str, body: dict[str, Any], wait: bool) -> Job:
        body["wait"] = _WAIT_SECONDS if wait else 0
        job = Job(**await self._transport.call("POST", f"{self._route}/{kind}", once=True, json=body))
        return await self.get(job.job_id, wait=True) if wait and job.status != "done" else job


class AsyncSSH:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport
        self._route = f"{transport.project}/executor/ssh-access"

    async def allow(self, public_key: str | None = None, *, expires_in: int | None = None) -> SSHAccess:
        """Without a key, the reply has a new private one."""
        body = {"public_key": public_key, "expires_in": expires_in}
        return SSHAccess(**await self._transport.call("POST", self._route, json=body))

    async def list(self) -> list[SSHAccess]:
        return [SSHAccess(**each) for each in (await self._transport.call("GET", self._route))["sessions"]]

    async def revoke(self, session_id: str) -> None:
        await self._transport.remove(f"{self._route}/{quote(session_id, safe='')}")


class AsyncRequests:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def ask(
        self,
        capability: Literal["executor.start", "executor.run", "secrets.use", "egress.allow"],
        reason: str = "",
        *,
        ref: str | None = None,
        host: str | None = None,
        duration: int | None = None,
        wait: float = 0,
    ) -> AccessRequest:
        """Waits up to `wait` seconds for the owner's answer."""
        body = {"capability": capability, "reason": reason, "ref": ref, "duration": duration}
        # A server from before `host` refuses the field, even as null.
        body |= {} if host is None else {"host": host}
        route, deadline = f"{self._transport.project}/access-requests", time.monotonic() + wait
        request = AccessRequest(**await self._transport.call("POST", route, json=body))
        seconds = 0.0
        while request.status == "pending" and (left := deadline - time.monotonic()) > 0:
            request = next(
                (each for each in await self.list(min(left, seconds)) if each.id == request.id), request
            )
            seconds = _WAIT_SECONDS
        return request

    async def list(self, wait: float = 0) -> list[AccessRequest]:
        reply = await self._transport.call("GET", "api/v1/access-requests", params={"wait": f"{wait:.3f}"})
        return [AccessRequest(**each) for each in reply["access_requests"]]
