from typing import Annotated

from fastapi import Query, Request, Response

from execbay_api.jail.description import Sandbox, describe
from execbay_api.jobs.models import WAIT_SECONDS, Job, RunRequest, SSHRunRequest
from execbay_api.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.guard import guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.state import services_of
from execbay_api.web.waiting import should_end

router = guarded_router("Executor")

_UNFINISHED = {"model": Job, "description": "The job is queued or running"}


@router.get(f"{PROJECT}/executor/sandbox", summary="The executor's state, and the jail's limits")
async def describe_sandbox(request: Request, project_id: ProjectId) -> Sandbox:
    """Asking starts nothing, and is not activity."""
    services = services_of(request)
    return await describe(services.directory, services.containers, caller_in(request, project_id))


@router.post(f"{PROJECT}/executor/run", summary="Run a command in the jail", responses={202: _UNFINISHED})
async def run_in_jail(
    request: Request,
    response: Response,
    project_id: ProjectId,
    body: RunRequest,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    jobs, caller = services_of(request).jobs, caller_in(request, project_id)
    return _accepted(await jobs.run(caller, body, lambda: should_end(request), idempotency_key), response)


@router.post(f"{PROJECT}/executor/ssh-run", summary="Run a command on a server", responses={202: _UNFINISHED})
async def run_over_ssh(
    request: Request,
    response: Response,
    project_id: ProjectId,
    body: SSHRunRequest,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    jobs, caller = services_of(request).jobs, caller_in(request, project_id)
    return _accepted(
        await jobs.run_over_ssh(caller, body, lambda: should_end(request), idempotency_key), response
    )


@router.get(f"{PROJECT}/executor/jobs/{{job_id}}", summary="Read a job's result")
async def read_job(
    request: Request,
    project_id: ProjectId,
    job_id: str,
    wait: Annotated[float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait for its end.")] = 0,
) -> Job:
    jobs, caller = services_of(request).jobs, caller_in(request, project_id)
    return await jobs.read(caller, job_id, wait, lambda: should_end(request))


def _accepted(job: Job, response: Response) -> Job:
    response.status_code = 202 if job.status in ("queued", "running") else 200
    return job
