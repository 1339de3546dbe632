"""What a caller can ask about itself, and about the API's health."""

from fastapi import APIRouter, Request

from execbay_api.cluster.caches import Caches
from execbay_api.core.errors import ErrorReply
from execbay_api.core.fields import ReplyBody
from execbay_api.features.about import About, Me
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn


class Health(ReplyBody):
    status: str = "ok"


def routers(sign_in: SignIn, about: About, caches: Caches) -> list[APIRouter]:
    routes = guarded_router(sign_in.agent, "About")
    open_routes = APIRouter(tags=["About"])

    @routes.get("/v1/me", summary="Who you are, and your limits")
    async def describe_caller(request: Request) -> Me:
        return await about.describe(caller_of(request))

    @open_routes.get(
        "/health",
        summary="Whether the API can serve",
        responses={503: {"model": ErrorReply}},
        openapi_extra={"security": []},
    )
    @open_routes.head("/health", include_in_schema=False)
    async def check_health(request: Request) -> Health:
        caches.require_fresh()
        return Health()

    @open_routes.get("/api/alive", include_in_schema=False)
    async def check_process() -> Health:
        """For the kubelet. It ignores Kubernetes, so that in an outage callers get a 503 that says why."""
        return Health()

    return [routes, open_routes]
