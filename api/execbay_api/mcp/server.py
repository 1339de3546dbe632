"""`/mcp`. It keeps no session, so any replica can answer any call."""

import base64
import functools
import logging
from importlib.metadata import version
from typing import Any

from fastapi import Request
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.mcp import leniency
from execbay_api.mcp.account_tools import ACCOUNT_TOOLS, AccountCall, Named
from execbay_api.mcp.arguments import Common
from execbay_api.mcp.features import Features
from execbay_api.mcp.oauth.admission import Admission
from execbay_api.mcp.origins import Origins
from execbay_api.mcp.replies import TEXT_BYTES, Reply, as_text, clipped
from execbay_api.mcp.tools import TOOLS, A, Call, Tool
from execbay_api.mcp.transport import MCPRoute
from execbay_api.web import failures
from execbay_api.web.guard import account_caller_of, caller_of, is_for_account
from execbay_api.web.projects import require_project
from execbay_api.web.waiting import should_end

_INSTRUCTIONS = (
    "A durable Linux workspace. exec and the file tools work in /workspace. executor_run is a jail that can "
    "have secrets, and executor_ssh_run reaches the team's servers. request_access asks for what you lack. "
    "A long reply comes in pages: its read_on says how to get the next. With an account's key, "
    "workspace_create makes a workspace, and the other tools take its name."
)
_AT_PUBLIC_URL = ACCOUNT_TOOLS | {
    name: tool.without("project_id").also_taking(Named) for name, tool in TOOLS.items()
}

log = logging.getLogger(__name__)


class MCP:
    def __init__(self, admission: Admission, origins: Origins, features: Features) -> None:
        server = Server(
            "execbay",
            version=version("execbay"),
            instructions=_INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=functools.partial(_call_tool, features),
        )
        self.sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self.route = MCPRoute(admission, origins, self.sessions.handle_request)


async def _list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.only_reads),
            )
            for name, tool in _tools_for(_request_of(context)).items()
        ]
    )


async def _call_tool(
    features: Features, context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    request = _request_of(context)
    try:
        if (tool := _tools_for(request).get(params.name)) is None:
            raise ApiError(Code.NOT_FOUND, "There is no such tool.")
        given = leniency.tidy(params.arguments or {}, tool.schema)
        is_named = is_for_account(request) and params.name in TOOLS
        name = _taken(Named, given).workspace if is_named else None
        inside = await features.authorizer.enter(account_caller_of(request), name) if name else None
        common, arguments = _taken(Common, given), _validated(tool.arguments, given)
        most = common.max_bytes or tool.text_bytes
        rest = (most, lambda: should_end(request), request.is_disconnected)
        if params.name in ACCOUNT_TOOLS:
            reply = await tool.run(
                AccountCall(features, account_caller_of(request).current(), *rest), arguments
            )
        else:
            caller = inside or caller_of(request)
            if common.project_id:
                require_project(caller, common.project_id)
            reply = await tool.run(Call(features, caller.current(), *rest), arguments)
        return _result(reply if isinstance(reply, Reply) else Reply(reply.model_dump(mode="json")), most)
    except Exception as exception:
        if (failure := failures.as_api_error(request, exception)).code == Code.INTERNAL_ERROR:
            log.exception("The tool %s failed", params.name)
        fields = clipped({"error": failure.code, "message": failure.message}, TEXT_BYTES)
        return _result(Reply(fields), TEXT_BYTES, is_error=True)


def _request_of(context: ServerRequestContext[Any]) -> Request:
    assert isinstance(context.request, Request)
    return context.request


def _tools_for(request: Request) -> dict[str, Tool]:
    return _AT_PUBLIC_URL if is_for_account(request) else TOOLS


def _taken(model: type[A], given: dict[str, Any]) -> A:
    """Removes the model's fields from `given`."""
    return _validated(model, {name: given.pop(name) for name in model.model_fields if name in given})


def _validated(model: type[A], given: dict[str, Any]) -> A:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = [{**each, "loc": ("arguments", *each["loc"])} for each in error.errors()]
        raise failures.invalid(problems) from None


def _result(reply: Reply, most: int, is_error: bool = False) -> types.CallToolResult:
    text = as_text(clipped(reply.shown or reply.structured, most))
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    if image := reply.image:
        data = base64.b64encode(image.data).decode()
        content.append(types.ImageContent(type="image", data=data, mime_type=image.mime_type))
    return types.CallToolResult(content=content, structured_content=reply.structured, is_error=is_error)
