from fastapi import APIRouter, Request

from execbay_api.features.restart.models import Restarted
from execbay_api.features.restart.service import Restarts
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn


def router(sign_in: SignIn, restarts: Restarts) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Commands")

    @routes.post("/v1/restart", summary="Replace the container")
    async def restart(request: Request) -> Restarted:
        """Running commands end as `lost`, and all but /workspace, /root and /work is as in the image again.

        A saved system is applied again. It answers once commands can run.
        """
        return await restarts.restart(caller_of(request))

    @routes.post("/v1/reset", summary="Discard the changes to the system")
    async def reset(request: Request) -> Restarted:
        """A restart that also discards the saved system, and takes the image that the spec asks for.

        /workspace, /root and /work stay. It works also when no command can run.
        """
        return await restarts.reset(caller_of(request))

    return routes
