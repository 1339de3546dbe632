import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable

from cachetools import LRUCache

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import explain
from execbay_api.features.commands.models import ExecRequest
from execbay_api.features.commands.service import Commands
from execbay_api.features.kernels.conversation import Conversation, broken
from execbay_api.features.kernels.models import Context, ContextRequest, Event, Failure, RunRequest
from execbay_api.features.ports.tunnels import Tunnels
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.limits import KIB

PORT = 49999

# For the server's start, and for a kernel's.
_PATIENCE_SECONDS = 60
# It starts the server unless that runs, and prints its token. The workspace's PATH may lack its folder.
_START = ExecRequest(
    argv=["/usr/local/bin/execbay-kernels"], user="user", cwd="/", stdin="", timeout=_PATIENCE_SECONDS
)
_NOT_IN_THE_IMAGE = (
    "This workspace's image has no Jupyter kernels, so it can't run code in one. "
    "Use a template with the image execbay-interpreter, or with one that is built on it."
)


class Kernels:
    def __init__(
        self,
        commands: Commands,
        tunnels: Tunnels,
        notes: CommandNotes,
        variables_of: Callable[[Workspace], dict[str, str]],
    ) -> None:
        """Every kernel gets `variables_of` its workspace, besides the workspace's own."""
        self._variables_of = variables_of
        self._commands = commands
        self._tunnels = tunnels
        self._notes = notes
        self._tokens: LRUCache[str, str] = LRUCache(10_000)

    @contextlib.asynccontextmanager
    async def run(self, caller: Caller, request: RunRequest) -> AsyncIterator[AsyncIterator[Event]]:
        """Leaving the block before the last event interrupts the code."""

        async def events(conversation: Conversation) -> AsyncIterator[Event]:
            async for event in conversation.events():
                # One comes at least each second, so a revoked key is soon cut off.
                caller.current().require("exec")
                if isinstance(event, Failure):
                    what["state"] = "failed"
                yield event
            if what["state"] == "interrupted":
                what["state"] = "ended"

        # The first word of a cell names no program, and may be anything.
        notes = {**await self._notes.of(caller, request.code, None), "program": None}
        with audit.recording(caller, "code.run", **notes) as what:
            async with self._conversation(caller) as conversation:
                where = {"context": request.context_id, "language": request.language}
                async with _patiently():
                    found = await conversation.ask("run", code=request.code, env=request.env_vars, **where)
                what.update(context=_only(found).id, state="interrupted")
                yield events(conversation)

    async def create_context(self, caller: Caller, request: ContextRequest) -> Context:
        with audit.recording(caller, "context.create") as what:
            context = _only(await self._ask(caller, "create", language=request.language, cwd=request.cwd))
            what["context"] = context.id
        return context

    async def list_contexts(self, caller: Caller) -> list[Context]:
        return await self._ask(caller, "list")

    async def restart_context(self, caller: Caller, context_id: str) -> None:
        with audit.recording(caller, "context.restart", context=context_id[:36]):
            await self._ask(caller, "restart", context=context_id[:128])

    async def remove_context(self, caller: Caller, context_id: str) -> None:
        with audit.recording(caller, "context.remove", context=context_id[:36]):
            await self._ask(caller, "remove", context=context_id[:128])

    async def _ask(self, caller: Caller, call: str, **arguments: object) -> list[Context]:
        async with self._conversation(caller) as conversation, _patiently():
            return await conversation.ask(call, **arguments)

    @contextlib.asynccontextmanager
    async def _conversation(self, caller: Caller) -> AsyncIterator[Conversation]:
        caller.require("exec")
        uid = caller.workspace.metadata.uid
        with self._tunnels.place(caller, PORT), contextlib.ExitStack() as held:
            try:
                conversation = None
                if uid in self._tokens:
                    conversation = await self._greet(caller, self._tokens[uid], held)
                if conversation is None:
                    self._tokens[uid] = token = await self._start_server(caller)
                    conversation = await self._greet(caller, token, held)
                if conversation is None:
                    raise broken("it did not take its own token")
                yield conversation
            except StreamError as error:
                raise explain(error) from None

    async def _greet(self, caller: Caller, token: str, held: contextlib.ExitStack) -> Conversation | None:
        """None if the server that had this token is gone."""
        try:
            with contextlib.ExitStack() as on_failure:
                opening = self._tunnels.open(caller, PORT, may_wake=True, is_activity=True)
                tunnel = on_failure.enter_context(await opening)
                conversation = Conversation(tunnel.send, tunnel.receive)
                async with _patiently():
                    if await conversation.is_welcome(token):
                        held.push(on_failure.pop_all())
                        return conversation
        except ApiError as error:
            if error.code not in (Code.NOTHING_LISTENS, Code.NOT_RUNNING, Code.KERNELS_UNAVAILABLE):
                raise
        return None

    async def _start_server(self, caller: Caller) -> str:
        request = _START.model_copy(update={"env": self._variables_of(caller.workspace)})
        try:
            page = await self._commands.start(caller, request, None, size=KIB)
        except ApiError as error:
            if error.code in (Code.PROGRAM_NOT_FOUND, Code.USER_NOT_FOUND):
                raise ApiError(Code.KERNELS_UNAVAILABLE, _NOT_IN_THE_IMAGE) from None
            raise
        async with _patiently():
            while page.state == "running":
                await asyncio.sleep(0.1)
                page = await self._commands.read(caller, page.id, 0, wait=5, size=KIB)
        if page.exit_code != 0 or not re.fullmatch(r"[0-9a-f]{32}\n", page.output):
            cause = page.message or page.output.strip()
            raise ApiError(Code.KERNELS_UNAVAILABLE, f"The kernels' server did not start. {cause}")
        return page.output.strip()


@contextlib.asynccontextmanager
async def _patiently() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            yield
    except TimeoutError:
        raise broken(f"it had no answer in {_PATIENCE_SECONDS} s") from None


def _only(contexts: list[Context]) -> Context:
    if len(contexts) != 1:
        raise broken("it named no context")
    return contexts[0]
