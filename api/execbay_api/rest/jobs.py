from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.jobs.models import WAIT_SECONDS, Job, JobList, Offset, RunRequest, SSHRunRequest
from execbay_api.features.jobs.service import Jobs
from execbay_api.features.sandbox import Sandbox, describe
from execbay_api.web.guard import guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.sign_in import SignIn
from execbay_api.web.waiting import should_end

_JOBS = f"{PROJECT}/executor/jobs"
_UNFINISHED = {"model": Job, "description": "The job is queued or running"}


def router(sign_in: SignIn, jobs: Jobs, view: WorkspaceView, sandboxes: Sandboxes) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Executor")

    @routes.get(f"{PROJECT}/executor/sandbox", summary="The executor's state, and the jail's limits")
    async def describe_sandbox(request: Request, project_id: ProjectId) -> Sandbox:
        """Asking starts nothing, and is not activity."""
        return await describe(view, sandboxes, caller_in(request, project_id))

    @routes.post(f"{PROJECT}/executor/run", summary="Run a command in the jail", responses={202: _UNFINISHED})
    async def run_in_jail(
        request: Request,
        response: Response,
        project_id: ProjectId,
        body: RunRequest,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        caller = caller_in(request, project_id)
        return _accepted(await jobs.run(caller, body, lambda: should_end(request), idempotency_key), response)

    @routes.post(
        f"{PROJECT}/executor/ssh-run", summary="Run a command on a server", responses={202: _UNFINISHED}
    )
    async def run_over_ssh(
        request: Request,
        response: Response,
        project_id: ProjectId,
        body: SSHRunRequest,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        caller = caller_in(request, project_id)
        return _accepted(
            await jobs.run_over_ssh(caller, body, lambda: should_end(request), idempotency_key), response
        )

    @routes.get(_JOBS, summary="List your jobs")
    async def list_jobs(request: Request, project_id: ProjectId) -> JobList:
        return await jobs.list_own(caller_in(request, project_id))

    @routes.get(f"{_JOBS}/{{job_id}}", summary="Read a job's result, or follow its output")
    async def read_job(
        request: Request,
        project_id: ProjectId,
        job_id: str,
        wait: Annotated[float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait for its end.")] = 0,
        offset: Annotated[
            Offset | None,
            Query(
                description="Gives the output from this byte on, also while it runs. New output ends a wait."
            ),
        ] = None,
    ) -> Job:
        caller = caller_in(request, project_id)
        return await jobs.read(caller, job_id, wait, lambda: should_end(request), offset)

    @routes.delete(f"{_JOBS}/{{job_id}}", summary="Cancel a job")
    async def cancel_job(request: Request, project_id: ProjectId, job_id: str) -> Job:
        """It fails with the error `cancelled`. One that has already ended is returned as it is."""
        return await jobs.cancel(caller_in(request, project_id), job_id)

    return routes


def _accepted(job: Job, response: Response) -> Job:
    response.status_code = 202 if job.status in ("queued", "running") else 200
    return job
