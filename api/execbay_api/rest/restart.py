from fastapi import Request

from execbay_api.features.restart.models import Restarted
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.state import services_of

router = guarded_router("Commands")


@router.post("/v1/restart", summary="Replace the container")
async def restart(request: Request) -> Restarted:
    """Running commands end as `lost`, and all but /workspace, /root and /work is as in the image again.

    It answers once commands can run.
    """
    return await services_of(request).restarts.restart(caller_of(request))
