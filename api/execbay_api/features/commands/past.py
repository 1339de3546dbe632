"""Commands whose boot is over: the results that the volume keeps, and why the others were lost."""

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import BootOverError, Connection, Executors
from execbay_api.features.commands import handles
from execbay_api.features.commands.models import Page, Session
from execbay_api.features.commands.replies import lost_page, lost_to, receive_page
from execbay_executor.protocol.calls.sessions import RecallSession
from execbay_executor.protocol.limits import PAGE_BYTES

_NOT_KEPT = (Code.SESSION_NOT_FOUND, Code.RESTART_REQUIRED)
_OUT_OF_REACH = (Code.EXECUTOR_NOT_READY, Code.EXECUTOR_UNREACHABLE, Code.BAD_EXECUTOR_REPLY)
_UNCHECKED = "The volume can't be read now, so a later read may still find that it had ended."


class Past:
    def __init__(self, executors: Executors) -> None:
        self._executors = executors

    async def recall(
        self,
        caller: Caller,
        handle: str,
        over: BootOverError,
        offset: int = 0,
        fingerprint: str | None = None,
        size: int = PAGE_BYTES,
    ) -> Page:
        call = RecallSession(
            id=handle, owner=caller.identity, offset=offset, fingerprint=fingerprint, size=size
        )

        async def exchange(connection: Connection) -> Page:
            with await connection.stream.open(call) as channel:
                channel.close()
                return await receive_page(channel, over.boot, offset)

        lost = lost_page(handle, over, offset)
        try:
            page = await self._executors.call_for_records(caller, exchange)
        except ApiError as error:
            if error.code == Code.EXECUTOR_NOT_READY and caller.workspace.is_ephemeral:
                return lost
            if error.code in _OUT_OF_REACH:
                return lost.model_copy(update={"message": f"{lost.message} {_UNCHECKED}"})
            if error.code in _NOT_KEPT:
                return lost
            raise
        # A key that was revoked while a pod started gets none of what came of it.
        caller.current().require("exec")
        if page.state == "exited":
            if offset > page.available_offset:
                message = f"offset: {offset} is past available_offset, {page.available_offset}."
                raise ApiError(Code.INVALID_REQUEST, message)
            return page
        # One that still runs does so in a pod that is about to end.
        return lost_to(over.loss, page) if page.state == "lost" and offset <= page.available_offset else lost

    async def explained(self, caller: Caller, page: Page) -> Page:
        """Of a command that it ends, the supervisor knows only that it was told to stop."""
        if page.state != "lost" or (boot := handles.boot_named_by(page.id)) is None:
            return page
        cause = await self._executors.losses.await_named_cause(caller, boot)
        return lost_to(cause, page) if cause else page

    def listed(self, caller: Caller, session: Session) -> Session:
        boot = handles.boot_named_by(session.id) if session.state == "lost" else None
        loss = boot and self._executors.losses.explanation(caller.workspace, boot)
        return lost_to(loss, session) if loss else session
