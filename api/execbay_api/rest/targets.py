from fastapi import APIRouter, Request

from execbay_api.features.targets.models import NewTarget, Target, TargetList
from execbay_api.features.targets.service import Targets
from execbay_api.web.guard import guarded_router, owner_router
from execbay_api.web.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.sign_in import SignIn

_TARGETS = f"{PROJECT}/executor/targets"


def routers(sign_in: SignIn, targets: Targets) -> list[APIRouter]:
    routes = guarded_router(sign_in.agent, "SSH targets")
    owner_routes = owner_router(sign_in, "SSH targets")

    @routes.get(_TARGETS, summary="List the servers that ssh-run can reach")
    async def list_targets(request: Request, project_id: ProjectId) -> TargetList:
        return await targets.list_all(caller_in(request, project_id))

    @owner_routes.post(_TARGETS, summary="Add a target, as the owner", status_code=201)
    async def add_target(request: Request, project_id: ProjectId, body: NewTarget) -> Target:
        """Needs Basic authentication as the user `owner`."""
        return await targets.add(caller_in(request, project_id), body)

    @owner_routes.delete(f"{_TARGETS}/{{target_id}}", summary="Remove a target that the owner added")
    async def remove_target(request: Request, project_id: ProjectId, target_id: str) -> Target:
        return await targets.remove(caller_in(request, project_id), target_id)

    return [routes, owner_routes]
