"""The usual `POST /v1/exec`, without FastAPI's routing and dependencies, which cost more than our own part.

A request with anything further, such as a query, is left to the route in `commands.py`, which also
describes both.
"""

from fastapi import Request, Response
from pydantic import ValidationError
from starlette.routing import Match, Route
from starlette.types import Scope

from execbay_api.features.commands.models import ExecRequest
from execbay_api.features.commands.service import Commands
from execbay_api.web import failures
from execbay_api.web.bodies import JSONRequest
from execbay_api.web.idempotency import LONGEST_KEY
from execbay_api.web.sign_in import SignIn

_KEY = "idempotency-key"


class PlainExec(Route):
    def __init__(self, sign_in: SignIn, commands: Commands) -> None:
        async def run_command(request: Request) -> Response:
            caller = await sign_in.agent(request)
            given = await (await JSONRequest.read(request)).json()
            # The body may have taken a long time to arrive.
            caller = caller.current()
            key = request.headers.get(_KEY)
            page = await commands.start(caller, _validated(given), key, request.is_disconnected)
            return Response(page.model_dump_json(), media_type="application/json")

        super().__init__("/v1/exec", run_command, methods=["POST"], include_in_schema=False)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_usual = (
            scope["path"] == self.path
            and scope.get("method") == "POST"
            and not scope["query_string"]
            and _has_only_plain_options(scope)
        )
        return (Match.FULL, {"route": self, "path_params": {}}) if is_usual else (Match.NONE, {})


def _has_only_plain_options(scope: Scope) -> bool:
    headers = dict(reversed(scope["headers"]))
    return b"x-hold-seconds" not in headers and 0 < len(headers.get(_KEY.encode(), b"-")) <= LONGEST_KEY


def _validated(given: object) -> ExecRequest:
    try:
        return ExecRequest.model_validate(given, from_attributes=True)
    except ValidationError as error:
        problems = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise failures.invalid(problems) from None
