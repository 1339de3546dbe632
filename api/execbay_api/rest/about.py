"""What a caller can ask about itself, and about the API's health."""

from fastapi import APIRouter, Request

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ErrorReply
from execbay_api.core.fields import ReplyBody, StateWord, Time
from execbay_api.core.limits import BODY_BYTES
from execbay_api.features.access.models import Asked
from execbay_api.features.commands.models import EXEC_WAIT_SECONDS, READ_WAIT_SECONDS, TIMEOUT_SECONDS
from execbay_api.features.vault.service import SecretUse
from execbay_api.services import Services
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.state import services_of
from execbay_crds.quantity import amount
from execbay_crds.workspace import Permission, Sizes, base_url
from execbay_executor.protocol import limits

router = guarded_router("About")
open_router = APIRouter(tags=["About"])


class Limits(ReplyBody):
    cpu: float
    """In cores."""
    memory_bytes: int
    storage_bytes: int
    max_processes: int
    running_commands: int = limits.RUNNING_COMMANDS
    session_records: int = limits.RECORDS
    page_bytes: int = limits.PAGE_BYTES
    retained_output_bytes: int = limits.RING_BYTES
    body_bytes: int = BODY_BYTES
    exec_wait_seconds: int = EXEC_WAIT_SECONDS
    read_wait_seconds: int = READ_WAIT_SECONDS
    default_timeout_seconds: int = TIMEOUT_SECONDS


class Me(ReplyBody):
    project_id: str
    """The workspace's name."""
    namespace: str
    base_url: str
    identity: str
    """Who you are in this workspace, such as `key:agent`."""
    permissions: list[Permission]
    grants: list[Asked]
    """What the owner has allowed for now; `permissions` includes it."""
    secrets: list[SecretUse]
    """Those on which you hold `secrets.use`."""
    expires_at: Time | None
    state: StateWord
    """The executor's state."""
    limits: Limits


class Health(ReplyBody):
    status: str = "ok"


@router.get("/v1/me", summary="Who you are, and your limits")
async def describe_caller(request: Request) -> Me:
    return await describe(services_of(request), caller_of(request))


async def describe(services: Services, caller: Caller) -> Me:
    spec, standing = caller.workspace.spec, services.directory.executor_state(caller.workspace)
    sizes = caller.workspace.status.limits or Sizes.of(spec)
    return Me(
        project_id=caller.workspace_ref.name,
        namespace=caller.workspace_ref.namespace,
        base_url=base_url(services.settings.public_url, *caller.workspace_ref),
        identity=caller.name,
        permissions=list(caller.permissions),
        grants=[Asked.of(grant, standing.now) for grant in caller.grants],
        secrets=await services.vault.list_own(caller),
        expires_at=caller.expires_at,
        state=standing.state,
        limits=Limits(
            cpu=float(amount(sizes.cpu)),
            memory_bytes=int(amount(sizes.memory)),
            storage_bytes=int(amount(sizes.storage)),
            max_processes=spec.max_processes,
        ),
    )


@open_router.get(
    "/health",
    summary="Whether the API can serve",
    responses={503: {"model": ErrorReply}},
    openapi_extra={"security": []},
)
@open_router.head("/health", include_in_schema=False)
async def check_health(request: Request) -> Health:
    services_of(request).directory.require_fresh()
    return Health()


@open_router.get("/api/alive", include_in_schema=False)
async def check_process() -> Health:
    """For the kubelet. It ignores Kubernetes, so that during an outage callers get a 503 that says why."""
    return Health()
