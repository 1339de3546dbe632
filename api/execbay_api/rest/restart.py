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

        It answers once commands can run.
        """
        return await restarts.restart(caller_of(request))

    return routes
