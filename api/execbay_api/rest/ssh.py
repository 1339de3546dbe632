from fastapi import APIRouter, Request

from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.ssh.models import AccessWish, NewSSHAccess, SSHAccess, SSHAccessList
from execbay_api.web.guard import guarded_router
from execbay_api.web.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.sign_in import SignIn

_ACCESS = f"{PROJECT}/executor/ssh-access"


def router(sign_in: SignIn, accesses: SSHAccesses) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Direct SSH")

    @routes.post(_ACCESS, summary="Let a key log in to the jail", status_code=201)
    async def create_ssh_access(
        request: Request, project_id: ProjectId, body: AccessWish | None = None
    ) -> NewSSHAccess:
        return await accesses.create(caller_in(request, project_id), body or AccessWish())

    @routes.get(_ACCESS, summary="List your SSH sessions, with the present port")
    async def list_ssh_access(request: Request, project_id: ProjectId) -> SSHAccessList:
        return SSHAccessList(sessions=await accesses.list_own(caller_in(request, project_id)))

    @routes.delete(f"{_ACCESS}/{{session_id}}", summary="Revoke a key, and close its connections")
    async def revoke_ssh_access(request: Request, project_id: ProjectId, session_id: str) -> SSHAccess:
        return await accesses.revoke(caller_in(request, project_id), session_id)

    return routes
