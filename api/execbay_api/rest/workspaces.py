"""An account's routes. They are at `publicURL`, and take only an account's key."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Path, Query, Request, Response

from execbay_api.features.usage.report import Usage, UsageQuery
from execbay_api.features.usage.service import UsageReports
from execbay_api.features.workspaces.account import AccountInfo, Accounts
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.models import (
    CreatedWorkspace,
    CreateRequest,
    ListQuery,
    UpdateRequest,
    Waiting,
    WorkspaceInfo,
    WorkspaceList,
)
from execbay_api.features.workspaces.service import Workspaces
from execbay_api.web.guard import account_caller_of, guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.sign_in import SignIn
from execbay_api.web.waiting import should_end

Name = Annotated[str, Path(description="The workspace's name.")]
CreationsKey = Annotated[
    str, Header(alias="Idempotency-Key", min_length=1, max_length=128, description="That of the creation.")
]


class _UsageQuery(UsageQuery):
    format: Literal["json", "csv"] = "json"


def routers(
    sign_in: SignIn, creation: Creation, workspaces: Workspaces, accounts: Accounts, reports: UsageReports
) -> list[APIRouter]:
    return [_workspaces(sign_in, creation, workspaces), _account(sign_in, accounts, reports)]


def _workspaces(sign_in: SignIn, creation: Creation, workspaces: Workspaces) -> APIRouter:
    routes = guarded_router(sign_in.account, "Account")

    @routes.post("/v1/workspaces", summary="Make a workspace", status_code=201)
    async def create_workspace(
        request: Request, body: CreateRequest | None = None, idempotency_key: IdempotencyKey = None
    ) -> CreatedWorkspace:
        """It answers once commands can run. If it can't start, or the caller leaves, it is deleted again."""
        caller = account_caller_of(request)
        return await creation.create(
            caller, body or CreateRequest(), idempotency_key, request.is_disconnected
        )

    @routes.get("/v1/workspaces", summary="List the account's workspaces")
    async def list_workspaces(request: Request, query: Annotated[ListQuery, Query()]) -> WorkspaceList:
        return workspaces.list_own(account_caller_of(request), query)

    @routes.delete("/v1/workspaces", summary="Delete what a creation has made")
    async def undo_creation(request: Request, idempotency_key: CreationsKey) -> WorkspaceInfo:
        """For a caller that never got the answer, and so does not know the name."""
        return await workspaces.undo(account_caller_of(request), idempotency_key)

    @routes.get("/v1/workspaces/{name}", summary="Describe a workspace")
    async def describe_workspace(request: Request, name: Name) -> WorkspaceInfo:
        return await workspaces.describe(account_caller_of(request), name)

    @routes.patch("/v1/workspaces/{name}", summary="Change a workspace's end, labels or allow-list")
    async def update_workspace(request: Request, name: Name, body: UpdateRequest) -> WorkspaceInfo:
        return await workspaces.update(account_caller_of(request), name, body)

    @routes.delete("/v1/workspaces/{name}", summary="Delete a workspace with its files")
    async def delete_workspace(request: Request, name: Name) -> WorkspaceInfo:
        """The reply describes it as it was."""
        return await workspaces.delete(account_caller_of(request), name)

    @routes.post("/v1/workspaces/{name}/start", summary="Start a workspace")
    async def start_workspace(request: Request, name: Name, body: Waiting | None = None) -> WorkspaceInfo:
        """Where the owner must approve a start, ask for `executor.start` at the workspace's URL instead."""
        wait = (body or Waiting()).wait
        return await workspaces.start(account_caller_of(request), name, wait, lambda: should_end(request))

    @routes.post("/v1/workspaces/{name}/stop", summary="Stop a workspace")
    async def stop_workspace(request: Request, name: Name, body: Waiting | None = None) -> WorkspaceInfo:
        """Its commands end, and its files stay unless its `storage_kind` is `ephemeral`."""
        wait = (body or Waiting()).wait
        return await workspaces.stop(account_caller_of(request), name, wait, lambda: should_end(request))

    return routes


def _account(sign_in: SignIn, accounts: Accounts, reports: UsageReports) -> APIRouter:
    routes = guarded_router(sign_in.account, "Account")

    @routes.get("/v1/account", summary="The account's limits, budget and templates")
    async def describe_account(request: Request) -> AccountInfo:
        return accounts.describe(account_caller_of(request))

    @routes.get(
        "/v1/usage",
        summary="The hours used",
        response_model=Usage,
        responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    )
    async def report_usage(request: Request, query: Annotated[_UsageQuery, Query()]) -> Usage | Response:
        report = await reports.report(account_caller_of(request), query)
        if query.format == "json":
            return report.as_json()
        headers = {"Content-Disposition": 'attachment; filename="usage.csv"'}
        return Response(report.as_csv(), media_type="text/csv", headers=headers)

    return routes
