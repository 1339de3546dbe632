"""Each tool calls what its REST route calls, so permissions and limits are the same."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, get_type_hints

from pydantic import BaseModel

from execbay_api import about
from execbay_api.access.models import Ask, AskedList
from execbay_api.auth.caller import Caller
from execbay_api.commands.models import ExecRequest
from execbay_api.files.models import Conditions, Entry, Listing
from execbay_api.files.paths import FilePath
from execbay_api.jail.description import describe
from execbay_api.jobs.models import RunRequest, SSHRunRequest
from execbay_api.jobs.service import IsOver
from execbay_api.links.models import LinkRequest
from execbay_api.mcp import arguments, files
from execbay_api.services import Services
from execbay_api.ssh.models import AccessWish, SSHAccessList

A = TypeVar("A", bound=BaseModel)


class Call(NamedTuple):
    services: Services
    caller: Caller
    is_over: IsOver


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[BaseModel]
    run: Callable[[Call, Any], Awaitable[BaseModel]]
    only_reads: bool


TOOLS: dict[str, Tool] = {}


def _tool(only_reads: bool = False) -> Callable[[Callable[[Call, A], Awaitable[BaseModel]]], None]:
    def register(function: Callable[[Call, A], Awaitable[BaseModel]]) -> None:
        description = " ".join((function.__doc__ or "").split())
        name = function.__name__.removeprefix("_")
        TOOLS[name] = Tool(description, get_type_hints(function)["given"], function, only_reads)

    return register


@_tool(only_reads=True)
async def _me(call: Call, given: arguments.Nothing) -> BaseModel:
    """Your workspace, permissions, secrets and limits."""
    return await about.describe(call.services, call.caller)


@_tool()
async def _request_access(call: Call, given: Ask) -> BaseModel:
    """Asks the workspace's owner to start the executor, or for executor.run or the use of a secret.
    Then wait for the answer with access_requests."""
    return (await call.services.access.ask(call.caller, given))[0]


@_tool(only_reads=True)
async def _access_requests(call: Call, given: arguments.Waiting) -> BaseModel:
    """Your access requests. With wait, it returns when a pending one is decided or expires."""
    return AskedList(
        access_requests=await call.services.access.list_own(call.caller, given.wait, call.is_over)
    )


@_tool()
async def _exec(call: Call, given: ExecRequest) -> BaseModel:
    """Runs a command as root in /workspace. If state is running, or next_offset is below available_offset,
    go on with exec_read. It gets no secrets: executor_run does."""
    return await call.services.commands.start(call.caller, given, None)


@_tool(only_reads=True)
async def _exec_read(call: Call, given: arguments.CommandRead) -> BaseModel:
    """Reads more of a command's output, and its state."""
    return await call.services.commands.read(call.caller, given.id, given.offset, given.wait)


@_tool()
async def _exec_input(call: Call, given: arguments.CommandInput) -> BaseModel:
    """Sends a running command input, a signal or a terminal size."""
    return await call.services.commands.send_input(call.caller, given.id, given)


@_tool()
async def _exec_cancel(call: Call, given: arguments.CommandId) -> BaseModel:
    """Ends a command and everything that it started."""
    return await call.services.commands.cancel(call.caller, given.id)


@_tool(only_reads=True)
async def _exec_list(call: Call, given: arguments.Nothing) -> BaseModel:
    """Your running and recent commands."""
    return await call.services.commands.list_own(call.caller)


@_tool(only_reads=True)
async def _file_read(call: Call, given: arguments.FileRead) -> BaseModel:
    """Up to 256 KiB of a file: as text, or as Base64 where it is not UTF-8. Go on from next_offset."""
    return await files.read(call.services, call.caller, given)


@_tool()
async def _file_write(call: Call, given: arguments.FileWrite) -> BaseModel:
    """Replaces a file in one step, and makes missing folders. The whole call may have 4 MiB."""
    return await files.write(call.services, call.caller, given)


@_tool(only_reads=True)
async def _file_list(call: Call, given: arguments.FileList) -> BaseModel:
    """Lists a folder; by default, /workspace."""
    path = FilePath.from_text(given.path)
    return Listing.of(
        path, await call.services.files.list_page(call.caller, path, bytes.fromhex(given.cursor))
    )


@_tool()
async def _file_delete(call: Call, given: arguments.FileDelete) -> BaseModel:
    """Deletes a file or a folder."""
    path = FilePath.from_text(given.path)
    return Entry.of(path, await call.services.files.delete(call.caller, path, given.recursive, Conditions()))


@_tool()
async def _file_share(call: Call, given: LinkRequest) -> BaseModel:
    """Makes a link from which anyone can download one file."""
    return await call.services.links.create(call.caller, given)


@_tool(only_reads=True)
async def _executor_sandbox(call: Call, given: arguments.Nothing) -> BaseModel:
    """The executor's state, time left and outgoing address, and the jail's limits."""
    return await describe(call.services.directory, call.services.containers, call.caller)


@_tool(only_reads=True)
async def _executor_targets(call: Call, given: arguments.Nothing) -> BaseModel:
    """The servers that executor_ssh_run can reach, and the rows of the Hosts table that can't be used."""
    return await call.services.targets.list_all(call.caller)


@_tool()
async def _executor_run(call: Call, given: RunRequest) -> BaseModel:
    """Runs a command in a disposable jail, in /work, with secrets passed by env. Send wait for the result."""
    return await call.services.jobs.run(call.caller, given, call.is_over)


@_tool()
async def _executor_ssh_run(call: Call, given: SSHRunRequest) -> BaseModel:
    """Runs a command on a server, with a key that you never see. Send wait for the result."""
    return await call.services.jobs.run_over_ssh(call.caller, given, call.is_over)


@_tool(only_reads=True)
async def _executor_job(call: Call, given: arguments.JobId) -> BaseModel:
    """The status, exit code and output of a job from executor_run or executor_ssh_run."""
    return await call.services.jobs.read(call.caller, given.job_id, given.wait, call.is_over)


@_tool()
async def _executor_ssh_access(call: Call, given: AccessWish) -> BaseModel:
    """Lets a public key log in to the jail with ssh, scp, sftp or rsync."""
    return await call.services.ssh.create(call.caller, given)


@_tool(only_reads=True)
async def _executor_ssh_sessions(call: Call, given: arguments.Nothing) -> BaseModel:
    """Your SSH sessions, with the present port."""
    return SSHAccessList(sessions=await call.services.ssh.list_own(call.caller))


@_tool()
async def _executor_ssh_revoke(call: Call, given: arguments.SSHSessionId) -> BaseModel:
    """Ends an SSH session, and closes its connections."""
    return await call.services.ssh.revoke(call.caller, given.session_id)
