"""The tools that an account's key has at `publicURL`, beside those of each workspace."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.fields import ReplyBody, RequestBody
from execbay_api.executors.calls import IsOver
from execbay_api.features.workspaces.models import (
    CreateRequest,
    ForkRequest,
    ListQuery,
    Seconds,
    UpdateRequest,
    Wait,
    WorkspaceInfo,
)
from execbay_api.mcp import arguments, paging
from execbay_api.mcp.features import Features
from execbay_api.mcp.replies import Fields, Reply, longest, reading_on
from execbay_api.mcp.tools import A, Answer, Tool

# Many clients give up on a call after a minute.
_WAIT_SECONDS = 45


class AccountCall(NamedTuple):
    features: Features
    caller: AccountCaller
    most: int
    is_over: IsOver
    is_abandoned: IsOver


class Named(RequestBody):
    workspace: Annotated[str, Field(min_length=1)]
    """The workspace's name, from workspace_create or workspace_list."""


class _Create(CreateRequest):
    wait: Wait = _WAIT_SECONDS
    """Seconds to wait until commands can run. Past them a command waits by itself."""


class _Fork(Named, ForkRequest):
    wait: Wait = _WAIT_SECONDS
    """Seconds to wait until commands can run. Past them a command waits by itself."""


class _Forked(ReplyBody):
    workspaces: list[str]


class _List(ListQuery):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class _Switch(Named):
    wait: Wait = _WAIT_SECONDS
    """Seconds to wait."""


class _Extend(Named):
    ttl: Seconds | None = None
    """Seconds from now; by default, as long as the template allows."""


ACCOUNT_TOOLS: dict[str, Tool] = {}


def _tool(only_reads: bool = False) -> Callable[[Callable[[AccountCall, A], Answer]], None]:
    def register(function: Callable[[AccountCall, A], Answer]) -> None:
        ACCOUNT_TOOLS[function.__name__.removeprefix("_")] = Tool.of(function, only_reads).without(
            "project_id"
        )

    return register


@_tool(only_reads=True)
async def _account(call: AccountCall, given: arguments.Listed) -> Reply:
    """Your account's limits and what is used of them, its time left, and its templates."""
    about = call.features.accounts.describe(call.caller)
    return paging.lists(about, "account", ("templates",), given.skip, call.most)


@_tool()
async def _workspace_create(call: AccountCall, given: _Create) -> BaseModel:
    """Makes a Linux workspace. Give its name as workspace to the other tools, and delete it when done."""
    made = await call.features.creation.create(call.caller, given, None, call.is_abandoned)
    # A model needs no second key, and its transcript is no place for one.
    return WorkspaceInfo(**made.model_dump(exclude={"key"}))


@_tool(only_reads=True)
async def _workspace_list(call: AccountCall, given: _List) -> Reply:
    """Your account's workspaces, with the state, labels and end of each."""
    listed = call.features.workspaces.list_own(call.caller, given)
    items = listed.model_dump(mode="json")["workspaces"]

    def page(count: int) -> Fields:
        cursor = listed.next_cursor if count == len(items) else items[count - 1]["name"]
        return reading_on(
            {"workspaces": items[:count], "next_cursor": cursor}, "workspace_list", "cursor", cursor
        )

    return Reply(page(longest(page, len(items), call.most)))


@_tool()
async def _workspace_start(call: AccountCall, given: _Switch) -> BaseModel:
    """Starts a workspace that is stopped. A command does that too."""
    return await call.features.workspaces.start(call.caller, given.workspace, given.wait, call.is_over)


@_tool()
async def _workspace_stop(call: AccountCall, given: _Switch) -> BaseModel:
    """Stops a workspace. Its commands end, and its files stay unless its storage_kind is ephemeral."""
    return await call.features.workspaces.stop(call.caller, given.workspace, given.wait, call.is_over)


@_tool()
async def _workspace_extend(call: AccountCall, given: _Extend) -> BaseModel:
    """Moves the time at which a workspace is deleted."""
    return await call.features.workspaces.update(call.caller, given.workspace, UpdateRequest(ttl=given.ttl))


@_tool()
async def _workspace_delete(call: AccountCall, given: Named) -> BaseModel:
    """Deletes a workspace with all of its files, for good."""
    return await call.features.workspaces.delete(call.caller, given.workspace)


@_tool()
async def _workspace_fork(call: AccountCall, given: _Fork) -> BaseModel:
    """Makes copies of a workspace with its files and what was installed, and returns their names."""
    made = await call.features.forks.fork(call.caller, given.workspace, given, None, call.is_abandoned)
    return _Forked(workspaces=[each.name for each in made.workspaces])


@_tool(only_reads=True)
async def _account_snapshot_list(call: AccountCall, given: arguments.Listed) -> Reply:
    """The snapshots of all your workspaces, also of deleted ones. Each can be a from_snapshot."""
    own = call.features.snapshots.list_own(call.caller)
    return paging.lists(own, "account_snapshot_list", ("snapshots",), given.skip, call.most)


@_tool()
async def _account_snapshot_delete(call: AccountCall, given: arguments.SnapshotName) -> BaseModel:
    """Deletes any of the account's snapshots."""
    return await call.features.snapshots.delete(call.caller, given.name)
