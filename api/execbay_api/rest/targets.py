from fastapi import Request

from execbay_api.features.targets.models import NewTarget, Target, TargetList
from execbay_api.web.guard import OwnerRoute, guarded_router
from execbay_api.web.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.state import services_of

router = guarded_router("SSH targets")
owner_router = guarded_router("SSH targets", OwnerRoute)

_TARGETS = f"{PROJECT}/executor/targets"


@router.get(_TARGETS, summary="List the servers that ssh-run can reach")
async def list_targets(request: Request, project_id: ProjectId) -> TargetList:
    return await services_of(request).targets.list_all(caller_in(request, project_id))


@owner_router.post(_TARGETS, summary="Add a target, as the owner", status_code=201)
async def add_target(request: Request, project_id: ProjectId, body: NewTarget) -> Target:
    """Needs Basic authentication as the user `owner`."""
    return await services_of(request).targets.add(caller_in(request, project_id), body)


@owner_router.delete(f"{_TARGETS}/{{target_id}}", summary="Remove a target that the owner added")
async def remove_target(request: Request, project_id: ProjectId, target_id: str) -> Target:
    return await services_of(request).targets.remove(caller_in(request, project_id), target_id)
