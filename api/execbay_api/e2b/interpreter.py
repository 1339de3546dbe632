"""The routes of the code interpreter SDKs, which call port 49999."""

import contextlib
import json
import time
from collections.abc import AsyncIterator
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.limits import BODY_BYTES
from execbay_api.e2b.entry import Entry
from execbay_api.features.kernels.models import (
    Context,
    ContextRequest,
    Count,
    Event,
    Failure,
    Printed,
    ResultPiece,
    RunRequest,
)
from execbay_api.features.kernels.service import Kernels
from execbay_api.web.bodies import read_body
from execbay_api.web.streaming import Streamed

Body = TypeVar("Body", bound=BaseModel)

_HEADERS = {
    "Content-Type": "application/x-ndjson",
    "X-Content-Type-Options": "nosniff",
    "X-Accel-Buffering": "no",
}
# The sandbox is still there, so a connection that just broke would leave the caller guessing.
_TOLD = (Code.NOT_RUNNING, Code.KERNELS_UNAVAILABLE)


def routes(entry: Entry, kernels: Kernels) -> APIRouter:
    router = APIRouter()

    @router.post("/execute")
    async def execute(request: Request) -> Response:
        caller = await entry.admit(request)
        return Streamed(_lines(kernels, caller, await _body(request, RunRequest)), 200, _HEADERS)

    # For these the SDKs send the traffic token alone.
    @router.post("/contexts")
    async def create_context(request: Request) -> Context:
        caller = await entry.admit_traffic(request)
        return await kernels.create_context(caller, await _body(request, ContextRequest))

    @router.get("/contexts")
    async def list_contexts(request: Request) -> list[Context]:
        return await kernels.list_contexts(await entry.admit_traffic(request))

    @router.post("/contexts/{context_id}/restart")
    async def restart_context(request: Request, context_id: str) -> None:
        await kernels.restart_context(await entry.admit_traffic(request), context_id)

    @router.delete("/contexts/{context_id}")
    async def remove_context(request: Request, context_id: str) -> None:
        await kernels.remove_context(await entry.admit_traffic(request), context_id)

    return router


async def _body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await read_body(request, BODY_BYTES))
    except ValidationError as error:
        flaws = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(flaws) from None


@contextlib.asynccontextmanager
async def _lines(
    kernels: Kernels, caller: Caller, request: RunRequest
) -> AsyncIterator[AsyncIterator[bytes]]:
    async def lines(events: AsyncIterator[Event]) -> AsyncIterator[bytes]:
        event = None
        try:
            async for event in events:
                yield _encoded(event)
        except ApiError as error:
            if error.code not in _TOLD or (isinstance(event, ResultPiece) and not event.is_last):
                raise
            caller.current()
            yield _encoded(Failure(name="KernelEnded", value=error.message))

    async with kernels.run(caller, request) as events:
        yield lines(events)


def _encoded(event: Event) -> bytes:
    match event:
        case None:
            # Nothing is sent: older SDKs count their time-out from the last byte.
            return b""
        case ResultPiece(data=data, is_last=is_last):
            return data + b"\n" if is_last else data
        case Printed():
            fields = {**event.model_dump(), "timestamp": time.time_ns()}
        case Count():
            fields = {"type": "number_of_executions", "execution_count": event.count}
        case Failure():
            fields = event.model_dump()
    return json.dumps(fields).encode() + b"\n"
