"""The console's pages for SSH targets, pins, the Hosts table and jobs."""

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import RequestBody
from execbay_api.features.jobs.store import Store
from execbay_api.features.owner import OwnerActions
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.targets.service import Targets
from execbay_api.pages.console.pages import owner_page
from execbay_api.web.guard import caller_of, owner_router
from execbay_api.web.sign_in import SignIn
from execbay_crds import public_keys
from execbay_crds.hosts import Hosts
from execbay_crds.routes import Table
from execbay_kube import hosts

_SHOWN_JOBS = 100


class _Value(RequestBody):
    value: str


def routers(
    sign_in: SignIn, owner: OwnerActions, targets: Targets, job_store: Store, ssh: SSHAccesses
) -> list[APIRouter]:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(sign_in, prefix="/console")

    @routes.get("/targets")
    async def show_targets(request: Request) -> Response:
        async def values(caller: Caller) -> dict[str, object]:
            pins = await owner.pins(caller)
            return {
                "listed": await targets.list_all(caller),
                "pins": [
                    (name, public_keys.fingerprint(pin.key), pin.pinned_at)
                    for name, pin in sorted(pins.items())
                ],
                "keys": [each.ref for each in caller.workspace.spec.secrets if each.kind == "SSHKey"],
            }

        return await owner_page(sign_in, request, "targets.html", values)

    @routes.get("/hosts")
    async def show_hosts(request: Request) -> Response:
        async def values(caller: Caller) -> dict[str, object]:
            try:
                after = await targets.proposal(caller)
            except ApiError as error:
                return {"error": error, "after": None}
            before = table.hosts if (table := targets.table(caller.workspace)) else Hosts()
            read = Table.read(caller.workspace_ref.name, after)
            usable, flaws = targets.resolve(caller.workspace, read)
            return {
                "before": before,
                "after": after,
                "lines": hosts.difference(before, after),
                "routes": [each for each in usable if each.target.source == "hosts"],
                "problems": [
                    *read.problems,
                    *(each.problem for each in flaws if each.target.source == "hosts"),
                ],
            }

        return await owner_page(sign_in, request, "hosts.html", values)

    @routes.get("/jobs")
    async def show_jobs(request: Request) -> Response:
        async def values(caller: Caller) -> dict[str, object]:
            return {"jobs": job_store.all_of(caller.workspace)[:_SHOWN_JOBS]}

        return await owner_page(sign_in, request, "jobs.html", values)

    @routes.get("/jobs/{name}")
    async def show_job(request: Request, name: str) -> Response:
        async def values(caller: Caller) -> dict[str, object]:
            return {"job": await job_store.read(caller.workspace, name)}

        return await owner_page(sign_in, request, "job.html", values)

    @actions.post("/hosts/accept", status_code=204)
    async def accept_hosts(request: Request, body: _Value) -> None:
        await targets.accept(caller_of(request), body.value)

    @actions.post("/pins/forget", status_code=204)
    async def forget_pin(request: Request, body: _Value) -> None:
        await owner.forget_pin(caller_of(request), body.value)

    @actions.post("/targets/{name}/remove", status_code=204)
    async def remove_target(request: Request, name: str) -> None:
        await targets.remove(caller_of(request), name)

    @actions.post("/sessions/{name}/end", status_code=204)
    async def end_ssh_session(request: Request, name: str) -> None:
        caller = caller_of(request)
        for session in ssh.alive(caller.workspace):
            if session.metadata.name == name:
                await ssh.delete(caller, session)

    return [routes, actions]
