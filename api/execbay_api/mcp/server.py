"""`/mcp`. It keeps no session, so any replica can answer any call."""

import json
import logging
from importlib.metadata import version
from typing import Any

from fastapi import Request
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from execbay_api.errors import ApiError
from execbay_api.mcp.tools import TOOLS, Call
from execbay_api.projects import caller_in
from execbay_api.web import failures
from execbay_api.web.guard import admit, caller_of
from execbay_api.web.state import services_of
from execbay_api.web.waiting import shutting_down

_INSTRUCTIONS = (
    "A durable Linux workspace. exec and the file tools work in /workspace. executor_run is a jail that can "
    "have secrets, and executor_ssh_run reaches the team's servers. request_access asks for what you lack."
)

log = logging.getLogger(__name__)


class MCP:
    def __init__(self) -> None:
        server = Server(
            "execbay",
            version=version("execbay"),
            instructions=_INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=_call_tool,
        )
        self.sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self.route = Route("/mcp", self, methods=["POST"], include_in_schema=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await admit(Request(scope, receive))
        await self.sessions.handle_request(scope, receive, send)


async def _list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=_schema(tool.arguments.model_json_schema()),
                annotations=types.ToolAnnotations(read_only_hint=tool.only_reads),
            )
            for name, tool in TOOLS.items()
        ]
    )


def _schema(schema: dict[str, Any]) -> dict[str, Any]:
    project = {"type": "string", "description": "The workspace's name. Your key implies it."}
    return {**schema, "properties": {**schema["properties"], "project_id": project}}


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    async def is_over() -> bool:
        return shutting_down.is_set()

    request, given = context.request, dict(params.arguments or {})
    assert isinstance(request, Request)
    try:
        if (tool := TOOLS.get(params.name)) is None:
            raise ApiError("not_found", "There is no such tool.")
        project_id = given.pop("project_id", None)
        caller = caller_in(request, str(project_id)) if project_id else caller_of(request)
        try:
            arguments = tool.arguments.model_validate(given)
        except ValidationError as error:
            raise failures.invalid(
                [{**each, "loc": ("arguments", *each["loc"])} for each in error.errors()]
            ) from None
        reply = await tool.run(Call(services_of(request), caller.current(), is_over), arguments)
        return _result(reply.model_dump(mode="json"), is_error=False)
    except Exception as exception:
        if (failure := failures.as_api_error(request, exception)).code == "internal_error":
            log.exception("The tool %s failed", params.name)
        return _result({"error": failure.code, "message": failure.message}, is_error=True)


def _result(content: dict[str, Any], is_error: bool) -> types.CallToolResult:
    text = types.TextContent(type="text", text=json.dumps(content, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=content, is_error=is_error)
