from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from execbay_api.features.access.models import AlreadyOpen, AlreadyRunning, Ask, Asked, AskedList
from execbay_api.features.access.service import WAIT_SECONDS, Access
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.sign_in import SignIn
from execbay_api.web.waiting import should_end


def router(sign_in: SignIn, access: Access) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Access requests")

    @routes.post(
        f"{PROJECT}/access-requests",
        summary="Ask the owner for a start or a grant",
        responses={201: {"model": Asked, "description": "A new request"}},
    )
    async def request_access(
        request: Request, response: Response, project_id: ProjectId, body: Ask
    ) -> Asked | AlreadyRunning | AlreadyOpen:
        """Asking again returns the request that is pending, or the grant that is in force."""
        reply, is_new = await access.ask(caller_in(request, project_id), body)
        response.status_code = 201 if is_new else 200
        return reply

    @routes.get("/api/v1/access-requests", summary="List your requests, or wait for an answer")
    async def list_access_requests(
        request: Request,
        wait: Annotated[
            float,
            Query(
                ge=0,
                le=WAIT_SECONDS,
                description="Seconds to wait until a pending one is decided or expires.",
            ),
        ] = 0,
    ) -> AskedList:
        caller = caller_of(request)
        return AskedList(access_requests=await access.list_own(caller, wait, lambda: should_end(request)))

    return routes
