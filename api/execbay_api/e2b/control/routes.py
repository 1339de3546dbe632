"""Older SDKs use the paths without /v2."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.control import models, network, pages, replies
from execbay_api.e2b.control.making import Making
from execbay_api.e2b.control.replies import Replies, Reply
from execbay_api.e2b.control.snapshots import SandboxSnapshots
from execbay_api.e2b.entry import Entry
from execbay_api.e2b.sandbox import Sandbox
from execbay_api.features.metrics import Metrics
from execbay_api.features.workspaces.models import UpdateRequest
from execbay_api.features.workspaces.service import Workspaces
from execbay_api.web.guard import account_caller_of, guarded_router
from execbay_api.web.waiting import should_end

IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)]


@dataclass(frozen=True)
class Control:
    entry: Entry
    workspaces: Workspaces
    making: Making
    snapshots: SandboxSnapshots
    metrics: Metrics
    replies: Replies

    def routers(self) -> list[APIRouter]:
        return [self._sandboxes(), self._lifetimes(), self._snapshots()]

    async def _own(self, request: Request) -> Sandbox:
        return await self.entry.directory.own(account_caller_of(request), request.path_params["sandbox_id"])

    def _sandboxes(self) -> APIRouter:
        routes = guarded_router(self.entry.account)

        @routes.post("/sandboxes")
        @routes.post("/v2/sandboxes")
        async def create(request: Request, body: models.NewSandbox, key: IdempotencyKey = None) -> Response:
            caller = account_caller_of(request)
            sandbox = await self.making.create(caller, body, key, request.is_disconnected)
            return JSONResponse(await self.replies.connected(caller, sandbox), 201)

        @routes.get("/v2/sandboxes")
        async def list_own(request: Request, query: Annotated[models.SandboxQuery, Query()]) -> Response:
            caller = account_caller_of(request)
            if query.template:
                meant = await self.making.meant_by(caller, query.template)
                query = query.model_copy(update={"template": meant})
            own = self.entry.directory.of_account(caller.account)
            shown, token = pages.page_of(replies.matching(own, query), _place, query, query.order == "desc")
            return _page([replies.listed(each) for each in shown], token)

        @routes.get("/sandboxes/{sandbox_id}")
        async def describe(request: Request) -> Response:
            return JSONResponse(self.replies.detailed(account_caller_of(request), await self._own(request)))

        @routes.get("/sandboxes/{sandbox_id}/metrics")
        async def measure(request: Request, span: Annotated[models.Span, Query()]) -> Response:
            sandbox = await self._own(request)
            inside = await self.workspaces.authorizer.enter(account_caller_of(request), sandbox.ref.name)
            wanted = [
                each
                for each in await self.metrics.samples(inside)
                if span.start <= each.unix_time <= span.end
            ]
            return JSONResponse([replies.measured(sandbox, each) for each in wanted])

        @routes.delete("/sandboxes/{sandbox_id}", status_code=204)
        async def kill(request: Request) -> None:
            await self.workspaces.delete(account_caller_of(request), (await self._own(request)).ref.name)

        @routes.put("/sandboxes/{sandbox_id}/network", status_code=204)
        async def update_network(request: Request, body: models.NetworkUpdate) -> None:
            caller, sandbox = account_caller_of(request), await self._own(request)
            template = await self.workspaces.templates.find(caller, sandbox.workspace.spec.template)
            allow = network.allow_list(body, body.allow_internet_access, template.spec.workspace.egress.allow)
            await self.workspaces.update(caller, sandbox.ref.name, UpdateRequest(allow=allow))

        return routes

    def _lifetimes(self) -> APIRouter:
        routes, lifetime = guarded_router(self.entry.account), self.entry.lifetime

        @routes.post("/sandboxes/{sandbox_id}/connect")
        @routes.post("/v2/sandboxes/{sandbox_id}/connect")
        async def connect(request: Request, body: models.Connection | None = None) -> Response:
            caller, sandbox = account_caller_of(request), await self._own(request)
            was_resumed = await lifetime.connect(
                caller, sandbox, (body and body.timeout) or models.DEFAULT_SECONDS
            )
            reply = await self.replies.connected(caller, await self._own(request))
            return JSONResponse(reply, 201 if was_resumed else 200)

        @routes.post("/sandboxes/{sandbox_id}/timeout", status_code=204)
        async def set_timeout(request: Request, body: models.Timeout) -> None:
            await lifetime.set_timeout(account_caller_of(request), await self._own(request), body.timeout)

        @routes.put("/sandboxes/{sandbox_id}/paused-retention", status_code=204)
        async def set_retention(request: Request, body: models.Retention) -> None:
            sandbox = await self._own(request)
            await lifetime.set_retention(account_caller_of(request), sandbox, body.paused_retention_seconds)

        @routes.post("/sandboxes/{sandbox_id}/pause", status_code=204)
        async def pause(request: Request, body: models.Pause | None = None) -> None:
            try:
                has_paused = await lifetime.pause(account_caller_of(request), await self._own(request))
            except ApiError as error:
                # To an SDK, every 409 here says that it is paused.
                error.status = 400 if error.status == 409 else error.status
                raise
            if not has_paused:
                raise ApiError(Code.NOT_RUNNING, "The sandbox is paused already.")

        return routes

    def _snapshots(self) -> APIRouter:
        routes = guarded_router(self.entry.account)

        @routes.post("/sandboxes/{sandbox_id}/fork")
        async def fork(request: Request, body: models.Fork | None = None) -> Response:
            caller, source = account_caller_of(request), await self._own(request)
            forks = await self.making.fork(caller, source, body or models.Fork(), request.is_disconnected)
            return JSONResponse(
                [{"sandbox": await self.replies.connected(caller, each)} for each in forks], 201
            )

        @routes.post("/sandboxes/{sandbox_id}/snapshots")
        async def take_snapshot(request: Request, body: models.NewSnapshot | None = None) -> Response:
            caller, sandbox = account_caller_of(request), await self._own(request)
            name = body.name if body else None
            return JSONResponse(
                await self.snapshots.take(caller, sandbox, name, lambda: should_end(request)), 201
            )

        @routes.get("/snapshots")
        async def list_snapshots(
            request: Request, query: Annotated[models.SnapshotQuery, Query()]
        ) -> Response:
            return _page(*self.snapshots.list_own(account_caller_of(request), query))

        @routes.delete("/templates/{id_or_name:path}", status_code=204)
        async def delete_snapshot(request: Request, id_or_name: str) -> None:
            if id_or_name == "tags":
                # The path of Template.remove_tags, which is answered as any that we do not serve.
                raise HTTPException(404)
            await self.snapshots.delete(account_caller_of(request), id_or_name)

        return routes


def _place(sandbox: Sandbox) -> str:
    return pages.place(sandbox.record.started_at, sandbox.id)


def _page(items: list[Reply], token: str | None) -> Response:
    return JSONResponse(items, headers={"X-Next-Token": token} if token else None)
