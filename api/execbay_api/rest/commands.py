from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from execbay_api.features.commands.models import (
    READ_WAIT_SECONDS,
    ExecRequest,
    InputRequest,
    Page,
    Session,
    SessionList,
)
from execbay_api.features.commands.service import Commands
from execbay_api.rest.events import events
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.sign_in import SignIn
from execbay_api.web.streaming import Streamed

HoldSeconds = Annotated[
    float | None,
    Header(
        alias="X-Hold-Seconds",
        ge=0,
        le=86400,
        description="With `lossless`, the longest that the command is held back for the next read. "
        "Then it runs on, and old output is discarded. A read can change it only where the start set it.",
    ),
]


class ReadQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    offset: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The previous reply's `next_offset`."""
    wait: Annotated[float, Field(ge=0, le=READ_WAIT_SECONDS)] = 0
    """Seconds to wait for new output or the command's end."""


def router(sign_in: SignIn, commands: Commands) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Commands")

    @routes.post("/v1/exec", summary="Run a command")
    async def run_command(
        request: Request,
        body: ExecRequest,
        idempotency_key: IdempotencyKey = None,
        hold: HoldSeconds = None,
    ) -> Page:
        """If `state` is `running`, or `next_offset` is below `available_offset`, read on by the `id`."""
        return await commands.start(caller_of(request), body, idempotency_key, request.is_disconnected, hold)

    @routes.delete("/v1/exec", summary="Cancel a command by its Idempotency-Key")
    async def cancel_command(
        request: Request, key: Annotated[str, Header(alias="Idempotency-Key", min_length=1, max_length=128)]
    ) -> Session:
        """For a caller that gives up before the first reply has brought the `id`."""
        return await commands.cancel_by_key(caller_of(request), key)

    @routes.get("/v1/sessions", summary="List your commands")
    async def list_sessions(request: Request) -> SessionList:
        return await commands.list_own(caller_of(request))

    @routes.get("/v1/sessions/{id}", summary="Read a command's output and state")
    async def read_session(
        request: Request, id: str, query: Annotated[ReadQuery, Query()], hold: HoldSeconds = None
    ) -> Page:
        return await commands.read(caller_of(request), id, query.offset, query.wait, hold=hold)

    @routes.get(
        "/v1/sessions/{id}/stream",
        summary="Follow a command's output as server-sent events",
        response_class=Response,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def stream_session(
        request: Request,
        id: str,
        offset: Annotated[int, Query(ge=0, lt=2**63, description="Where to start.")] = 0,
        last_event_id: Annotated[
            int | None, Header(ge=0, lt=2**63, description="Takes the place of `offset`.")
        ] = None,
    ) -> Response:
        """Each `output` event is a page, and its id the next offset. `end` is the last, with the result."""
        start = offset if last_event_id is None else last_event_id
        headers = {
            "Content-Type": "text/event-stream",
            "Cache-Control": "no-store",
            "X-Accel-Buffering": "no",
        }
        return Streamed(events(commands, caller_of(request), id, start), 200, headers)

    @routes.post("/v1/sessions/{id}/input", summary="Send input, a signal or a terminal size")
    async def send_input(
        request: Request, id: str, body: InputRequest, idempotency_key: IdempotencyKey = None
    ) -> Session:
        return await commands.send_input(caller_of(request), id, body, idempotency_key)

    @routes.delete("/v1/sessions/{id}", summary="Cancel a command")
    async def cancel_session(request: Request, id: str) -> Session:
        """Ends everything that the command started. Read the session to see it exit."""
        return await commands.cancel(caller_of(request), id)

    return routes
