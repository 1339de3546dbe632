"""The usual `POST /v1/exec`, ahead of FastAPI, whose layers and routing cost more than our own part.

A request with anything further, such as a query, is left to the route in `commands.py`, which also
describes both.
"""

from dataclasses import dataclass
from typing import ClassVar

from fastapi import Request
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from execbay_api.features.commands.models import ExecRequest
from execbay_api.features.commands.service import Commands
from execbay_api.web import failures
from execbay_api.web.bodies import read_json
from execbay_api.web.idempotency import LONGEST_KEY
from execbay_api.web.sign_in import SignIn
from execbay_api.web.wire import wire_of

_JSON = (b"content-type", b"application/json")


@dataclass(frozen=True)
class PlainExec:
    others: ASGIApp
    sign_in: SignIn
    commands: Commands
    respond_to_failure: failures.Respond
    path: ClassVar[str] = "/v1/exec"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != self.path or scope.get("method") != "POST" or scope["query_string"]:
            return await self.others(scope, receive, send)
        headers = dict(reversed(scope["headers"]))
        key = headers.get(b"idempotency-key")
        if b"x-hold-seconds" in headers or not (key is None or 0 < len(key) <= LONGEST_KEY):
            return await self.others(scope, receive, send)
        scope["route"], request = self, Request(scope, receive)
        try:
            body = await self._run(request, key.decode("latin-1") if key else None)
        except Exception as error:
            await (await self.respond_to_failure(request, error))(scope, receive, send)
            # The server logs it, as it does for any other route.
            if not isinstance(error, failures.EXPECTED):
                raise
            return None
        wire_of(scope).hold_head()
        fields = [(b"content-length", b"%d" % len(body)), _JSON]
        await send({"type": "http.response.start", "status": 200, "headers": fields})
        return await send({"type": "http.response.body", "body": body})

    async def _run(self, request: Request, key: str | None) -> bytes:
        caller = await self.sign_in.agent(request)
        _, given = await read_json(request)
        # The body may have taken a long time to arrive.
        page = await self.commands.start(caller.current(), _validated(given), key, request.is_disconnected)
        return page.model_dump_json().encode()


def _validated(given: object) -> ExecRequest:
    try:
        return ExecRequest.model_validate(given, from_attributes=True)
    except ValidationError as error:
        problems = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise failures.invalid(problems) from None
