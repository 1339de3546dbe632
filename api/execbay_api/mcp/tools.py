"""Each tool calls what its REST route calls, so permissions and limits are the same."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar, get_type_hints

from pydantic import BaseModel

from execbay_api.auth.caller import Caller
from execbay_api.executors.calls import IsOver
from execbay_api.features.access.models import Ask, AskedList
from execbay_api.features.commands.models import ExecRequest, Page
from execbay_api.features.files import editing, searching
from execbay_api.features.files.models import Conditions, Entry
from execbay_api.features.files.paths import FilePath
from execbay_api.features.jobs.models import RunRequest, SSHRunRequest
from execbay_api.features.links.models import LinkRequest
from execbay_api.features.ports.models import PortRequest
from execbay_api.features.sandbox import describe
from execbay_api.features.snapshots.models import SnapshotRequest
from execbay_api.features.ssh.models import AccessWish, SSHAccessList
from execbay_api.mcp import arguments, files, paging, schemas
from execbay_api.mcp.features import Features
from execbay_api.mcp.replies import TEXT_BYTES, Reply

A = TypeVar("A", bound=BaseModel)
Answer = Awaitable[BaseModel | Reply]


class Call(NamedTuple):
    features: Features
    caller: Caller
    # The most bytes of text that the reply may have.
    most: int
    # Whether to end a wait, and whether the client has left.
    is_over: IsOver
    is_abandoned: IsOver


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[BaseModel]
    schema: schemas.Schema
    run: Callable[[Any, Any], Answer]
    only_reads: bool
    text_bytes: int

    @classmethod
    def of(
        cls, function: Callable[[Any, Any], Answer], only_reads: bool, text_bytes: int = TEXT_BYTES
    ) -> Self:
        description = " ".join((function.__doc__ or "").split())
        hints = get_type_hints(function)
        schema, common = schemas.of(hints["given"]), schemas.of(arguments.Common)["properties"]
        schema["properties"] |= common if hints["return"] is Reply else {"project_id": common["project_id"]}
        return cls(description, hints["given"], schema, function, only_reads, text_bytes)

    def without(self, argument: str) -> Self:
        properties = {name: each for name, each in self.schema["properties"].items() if name != argument}
        return replace(self, schema={**self.schema, "properties": properties})

    def also_taking(self, model: type[BaseModel]) -> Self:
        """In its schema. Whoever runs it takes these arguments out first."""
        more = schemas.of(model)
        properties = more["properties"] | self.schema["properties"]
        required = [*more["required"], *self.schema.get("required", [])]
        return replace(self, schema={**self.schema, "properties": properties, "required": required})


TOOLS: dict[str, Tool] = {}


def _tool(
    only_reads: bool = False, text_bytes: int = TEXT_BYTES
) -> Callable[[Callable[[Call, A], Answer]], None]:
    def register(function: Callable[[Call, A], Answer]) -> None:
        TOOLS[function.__name__.removeprefix("_")] = Tool.of(function, only_reads, text_bytes)

    return register


@_tool(only_reads=True)
async def _me(call: Call, given: arguments.Listed) -> Reply:
    """Your workspace, permissions, secrets, allow-list and limits."""
    me = await call.features.about.describe(call.caller)
    return paging.lists(me, "me", ("grants", "secrets", "allow"), given.skip, call.most)


@_tool()
async def _request_access(call: Call, given: Ask) -> BaseModel:
    """Asks the workspace's owner to start the executor, or for executor.run, a secret or a host.
    Then wait for the answer with access_requests."""
    return (await call.features.access.ask(call.caller, given))[0]


@_tool(only_reads=True)
async def _access_requests(call: Call, given: arguments.AccessRequests) -> Reply:
    """Your access requests. With wait, it returns when a pending one is decided or expires."""
    own = AskedList(
        access_requests=await call.features.access.list_own(call.caller, given.wait, call.is_over)
    )
    return paging.lists(own, "access_requests", ("access_requests",), given.skip, call.most)


@_tool(text_bytes=paging.OUTPUT_BYTES)
async def _exec(call: Call, given: ExecRequest) -> Reply:
    """Runs a command as root in /workspace. If state is running, or next_offset is below available_offset,
    go on with exec_read. It gets no secrets: executor_run does."""
    page = await call.features.commands.start(call.caller, given, None, call.is_abandoned, size=call.most)
    return await _output(call, page)


@_tool(only_reads=True, text_bytes=paging.OUTPUT_BYTES)
async def _exec_read(call: Call, given: arguments.CommandRead) -> Reply:
    """Reads more of a command's output, and its state."""
    page = await call.features.commands.read(call.caller, given.id, given.offset, given.wait, call.most)
    return await _output(call, page)


async def _output(call: Call, page: Page) -> Reply:
    return await paging.command(
        page,
        call.most,
        lambda offset, size: call.features.commands.read(call.caller, page.id, offset, 0, size),
    )


@_tool()
async def _exec_input(call: Call, given: arguments.CommandInput) -> BaseModel:
    """Sends a running command input, a signal or a terminal size."""
    return await call.features.commands.send_input(call.caller, given.id, given)


@_tool()
async def _exec_cancel(call: Call, given: arguments.CommandId) -> BaseModel:
    """Ends a command and everything that it started."""
    return await call.features.commands.cancel(call.caller, given.id)


@_tool(only_reads=True)
async def _exec_list(call: Call, given: arguments.Listed) -> Reply:
    """Your running and recent commands."""
    own = await call.features.commands.list_own(call.caller)
    return paging.lists(own, "exec_list", ("sessions",), given.skip, call.most)


@_tool()
async def _restart(call: Call, given: arguments.Nothing) -> BaseModel:
    """Replaces the container, whatever state it is in. Running commands end. /workspace and /root stay, and
    the rest is the image's again, unless the workspace keeps its system."""
    return await call.features.restarts.restart(call.caller)


@_tool()
async def _reset(call: Call, given: arguments.Nothing) -> BaseModel:
    """Like restart, and discards the saved changes to the system: packages, users, and edits outside
    /workspace and /root. It works when no command can run."""
    return await call.features.restarts.reset(call.caller)


@_tool()
async def _snapshot_create(call: Call, given: SnapshotRequest) -> BaseModel:
    """Saves /workspace, /root and what was installed, such as before a risky step. It is safe once state is
    ready."""
    return await call.features.snapshots.take(call.caller, given, call.is_over)


@_tool(only_reads=True)
async def _snapshot_list(call: Call, given: arguments.Listed) -> Reply:
    """The workspace's snapshots, the newest first."""
    own = call.features.snapshots.list_own(call.caller)
    return paging.lists(own, "snapshot_list", ("snapshots",), given.skip, call.most)


@_tool()
async def _snapshot_restore(call: Call, given: arguments.SnapshotName) -> BaseModel:
    """Takes the workspace back to a snapshot. Running commands end, and every later change is gone."""
    return await call.features.restores.restore(call.caller, given.name, call.is_over)


@_tool()
async def _snapshot_delete(call: Call, given: arguments.SnapshotName) -> BaseModel:
    """Deletes a snapshot."""
    return await call.features.snapshots.delete(call.caller, given.name)


@_tool(only_reads=True)
async def _file_read(call: Call, given: arguments.FileRead) -> Reply:
    """A page of a file, or of a range of its lines: as text, or as Base64 where it is not UTF-8. Go on from
    next_offset. A PNG, JPEG, GIF or WebP of up to 3 MiB comes as an image."""
    return await files.read(call.features, call.caller, given, call.most, call.is_abandoned)


@_tool()
async def _file_edit(call: Call, given: editing.EditRequest) -> BaseModel:
    """Replaces exact text in a UTF-8 file of up to 4 MiB, in one step. Line endings and the mode stay."""
    return await editing.edit(call.features.files, call.features.transfers, call.caller, given)


@_tool(only_reads=True)
async def _file_search(call: Call, given: searching.SearchRequest) -> Reply:
    """Finds the lines that match a pattern, in the files under a folder. It skips binary files, symbolic
    links and .git. Until next_cursor is null, there is more to search."""
    return files.matches(await searching.search(call.features.executors, call.caller, given), call.most)


@_tool()
async def _file_write(call: Call, given: arguments.FileWrite) -> BaseModel:
    """Replaces a file in one step, and makes missing folders. The whole call may have 4 MiB."""
    return await files.write(call.features, call.caller, given)


@_tool(only_reads=True)
async def _file_list(call: Call, given: arguments.FileList) -> Reply:
    """Lists a folder; by default, /workspace."""
    return await files.list_folder(call.features, call.caller, given, call.most)


@_tool()
async def _file_delete(call: Call, given: arguments.FileDelete) -> BaseModel:
    """Deletes a file or a folder."""
    path = FilePath.from_text(given.path)
    return Entry.of(path, await call.features.files.delete(call.caller, path, given.recursive, Conditions()))


@_tool()
async def _file_share(call: Call, given: LinkRequest) -> BaseModel:
    """Makes a link from which anyone can download one file."""
    return await call.features.links.create(call.caller, given)


@_tool()
async def _port_open(call: Call, given: PortRequest) -> BaseModel:
    """Gives a web server in the workspace a URL, at which a person can look at it."""
    return await call.features.ports.create(call.caller, given)


@_tool(only_reads=True)
async def _port_list(call: Call, given: arguments.Listed) -> Reply:
    """The ports that have a URL, and the servers that are listening."""
    listed = await call.features.ports.list_all(call.caller)
    return paging.lists(listed, "port_list", ("ports", "listening"), given.skip, call.most)


@_tool()
async def _port_revoke(call: Call, given: arguments.PortId) -> BaseModel:
    """Ends a port's URL, and closes its connections."""
    return await call.features.ports.revoke(call.caller, given.id)


@_tool(only_reads=True)
async def _executor_sandbox(call: Call, given: arguments.Nothing) -> BaseModel:
    """The executor's state, time left and outgoing address, and the jail's limits."""
    return await describe(call.features.view, call.features.sandboxes, call.caller)


@_tool(only_reads=True)
async def _executor_targets(call: Call, given: arguments.Listed) -> Reply:
    """The servers that executor_ssh_run can reach, and the rows of the Hosts table that can't be used."""
    listed = await call.features.targets.list_all(call.caller)
    return paging.lists(
        listed, "executor_targets", ("targets", "problems", "pending_problems"), given.skip, call.most
    )


@_tool()
async def _executor_run(call: Call, given: RunRequest) -> Reply:
    """Runs a command in a disposable jail, in /work, with secrets passed by env. Send wait for the result."""
    return paging.job(await call.features.jobs.run(call.caller, given, call.is_over), None, call.most)


@_tool()
async def _executor_ssh_run(call: Call, given: SSHRunRequest) -> Reply:
    """Runs a command on a server, with a key that you never see. Send wait for the result."""
    return paging.job(
        await call.features.jobs.run_over_ssh(call.caller, given, call.is_over), None, call.most
    )


@_tool(only_reads=True)
async def _executor_job(call: Call, given: arguments.JobRead) -> Reply:
    """The status, exit code and output of a job from executor_run or executor_ssh_run."""
    job = await call.features.jobs.read(call.caller, given.job_id, given.wait, call.is_over, given.offset)
    return paging.job(job, given.offset, call.most)


@_tool(only_reads=True)
async def _executor_jobs(call: Call, given: arguments.Listed) -> Reply:
    """Your jobs, the newest first, without their output."""
    own = await call.features.jobs.list_own(call.caller)
    return paging.lists(own, "executor_jobs", ("jobs",), given.skip, call.most)


@_tool()
async def _executor_job_cancel(call: Call, given: arguments.JobId) -> Reply:
    """Ends a job that is queued or running."""
    return paging.job(await call.features.jobs.cancel(call.caller, given.job_id), None, call.most)


@_tool()
async def _executor_ssh_access(call: Call, given: AccessWish) -> BaseModel:
    """Lets a public key log in to the jail with ssh, scp, sftp or rsync."""
    return await call.features.ssh.create(call.caller, given)


@_tool(only_reads=True)
async def _executor_ssh_sessions(call: Call, given: arguments.Listed) -> Reply:
    """Your SSH sessions, with the present port."""
    own = SSHAccessList(sessions=await call.features.ssh.list_own(call.caller))
    return paging.lists(own, "executor_ssh_sessions", ("sessions",), given.skip, call.most)


@_tool()
async def _executor_ssh_revoke(call: Call, given: arguments.SSHSessionId) -> BaseModel:
    """Ends an SSH session, and closes its connections."""
    return await call.features.ssh.revoke(call.caller, given.session_id)
