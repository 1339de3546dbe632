"""The console's pages for SSH targets, pins, the Hosts table and jobs."""

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import RequestBody
from execbay_api.pages.console.pages import owner_page
from execbay_api.web.guard import OwnerRoute, caller_of
from execbay_api.web.state import services_of
from execbay_crds import public_keys, routes
from execbay_crds.hosts import Hosts
from execbay_kube import hosts, owner, records

router = APIRouter(prefix="/console", include_in_schema=False)
actions = APIRouter(prefix="/console", include_in_schema=False, route_class=OwnerRoute)

_SHOWN_JOBS = 100


class _Value(RequestBody):
    value: str


@router.get("/targets")
async def show_targets(request: Request) -> Response:
    async def values(caller: Caller) -> dict[str, object]:
        services = services_of(request)
        pins = (await records.read(services.directory.cluster, caller.workspace)).pins
        return {
            "listed": await services.targets.list_all(caller),
            "pins": [
                (name, public_keys.fingerprint(pin.key), pin.pinned_at) for name, pin in sorted(pins.items())
            ],
            "keys": [each.ref for each in caller.workspace.spec.secrets if each.kind == "SSHKey"],
        }

    return await owner_page(request, "targets.html", values)


@router.get("/hosts")
async def show_hosts(request: Request) -> Response:
    async def values(caller: Caller) -> dict[str, object]:
        targets = services_of(request).targets
        try:
            after = await targets.proposal(caller)
        except ApiError as error:
            return {"error": error, "after": None}
        before = table.hosts if (table := targets.table(caller.workspace)) else Hosts()
        read = routes.Table.read(caller.workspace_ref.name, after)
        usable, flaws = targets.resolve(caller.workspace, read)
        return {
            "before": before,
            "after": after,
            "lines": hosts.difference(before, after),
            "routes": [each for each in usable if each.target.source == "hosts"],
            "problems": [*read.problems, *(each.problem for each in flaws if each.target.source == "hosts")],
        }

    return await owner_page(request, "hosts.html", values)


@router.get("/jobs")
async def show_jobs(request: Request) -> Response:
    async def values(caller: Caller) -> dict[str, object]:
        return {"jobs": services_of(request).job_store.all_of(caller.workspace)[:_SHOWN_JOBS]}

    return await owner_page(request, "jobs.html", values)


@router.get("/jobs/{name}")
async def show_job(request: Request, name: str) -> Response:
    async def values(caller: Caller) -> dict[str, object]:
        return {"job": await services_of(request).job_store.read(caller.workspace, name)}

    return await owner_page(request, "job.html", values)


@actions.post("/hosts/accept", status_code=204)
async def accept_hosts(request: Request, body: _Value) -> None:
    await services_of(request).targets.accept(caller_of(request), body.value)


@actions.post("/pins/forget", status_code=204)
async def forget_pin(request: Request, body: _Value) -> None:
    await owner.forget_pin(services_of(request).directory.cluster, caller_of(request).workspace, body.value)


@actions.post("/targets/{name}/remove", status_code=204)
async def remove_target(request: Request, name: str) -> None:
    await services_of(request).targets.remove(caller_of(request), name)


@actions.post("/sessions/{name}/end", status_code=204)
async def end_ssh_session(request: Request, name: str) -> None:
    caller, ssh = caller_of(request), services_of(request).ssh
    for session in ssh.alive(caller.workspace):
        if session.metadata.name == name:
            await ssh.delete(caller, session)
