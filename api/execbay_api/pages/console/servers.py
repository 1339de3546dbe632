"""The console's pages for SSH targets, pins and the Hosts table."""

from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import RequestBody
from execbay_api.features.owner import OwnerActions
from execbay_api.features.targets.models import NewTarget
from execbay_api.features.targets.service import Targets, UnusableError
from execbay_api.pages.console.frame import Frame
from execbay_api.pages.forms import FormError, parsed
from execbay_api.web.guard import caller_of, owner_router
from execbay_crds import public_keys
from execbay_crds.hosts import Hosts
from execbay_crds.routes import Table
from execbay_kube import hosts

_REF = "Use letters, digits, dots, dashes and underscores, as in web1."
_WRONG = {
    "ref": _REF,
    "via": _REF,
    "host": "Give a host's name or an IP address, as in web1.example.net, with no user, port or ssh://.",
    "user": "Give the account's name on the server, as in deploy, with no spaces.",
    "port": "Give a number from 1 to 65535.",
    "key": "Choose one of the workspace's SSH keys.",
}
_FIELD_OF_FLAW = {"invalid_host": "host", "unknown_key": "key", "missing_key": "key"}


class _Value(RequestBody):
    value: str


def routers(frame: Frame, owner: OwnerActions, targets: Targets) -> list[APIRouter]:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(frame.sign_in, prefix="/console")

    @routes.get("/targets")
    async def show_targets(request: Request) -> Response:
        async def values(caller: Caller) -> dict[str, object]:
            pins, workspace = await owner.pins(caller), caller.workspace
            table = targets.table(workspace)
            return {
                "listed": await targets.list_all(caller),
                "flaws": targets.resolve(workspace)[1],
                # They quote the document.
                "bad_rows": table.problems if table and caller.is_owner else [],
                "pins": [
                    (name, public_keys.fingerprint(pin.key), pin.pinned_at)
                    for name, pin in sorted(pins.items())
                ],
                "keys": [each.ref for each in workspace.spec.secrets if each.kind == "SSHKey"],
            }

        return await frame.show(request, "targets", values, for_viewers=True)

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

        return await frame.show(request, "hosts", values)

    @actions.post("/hosts/accept", status_code=204)
    async def accept_hosts(request: Request, body: _Value) -> None:
        await targets.accept(caller_of(request), body.value)

    @actions.post("/pins/forget", status_code=204)
    async def forget_pin(request: Request, body: _Value) -> None:
        await owner.forget_pin(caller_of(request), body.value)

    @actions.post("/targets", status_code=204)
    async def add_target(request: Request, body: dict[str, Any]) -> None:
        try:
            await targets.add(caller_of(request), parsed(NewTarget, body, _WRONG))
        except UnusableError as error:
            raise FormError({_FIELD_OF_FLAW.get(error.flaw, "via"): error.message}) from None
        except ApiError as error:
            if error.code != Code.ALREADY_EXISTS:
                raise
            raise FormError({"ref": error.message}, error.code) from None

    @actions.post("/targets/{name}/remove", status_code=204)
    async def remove_target(request: Request, name: str) -> None:
        await targets.remove(caller_of(request), name)

    return [routes, actions]
