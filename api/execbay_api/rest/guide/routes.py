from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

router = APIRouter(include_in_schema=False)

_START, _REST = ((Path(__file__).parent / name).read_text() for name in ("start.md", "rest.md"))
_MORE = (
    "\n`GET $EXECBAY_URL/agent/full` has the rest: long commands, the jail, secrets, servers, SSH and MCP.\n"
)


@router.api_route("/agent", methods=["GET", "HEAD"])
async def show_guide() -> Response:
    return PlainTextResponse(_START + _MORE)


@router.api_route("/agent/full", methods=["GET", "HEAD"])
async def show_full_guide() -> Response:
    return PlainTextResponse(f"{_START}\n{_REST}")
