"""Answers one HTTP request through the MCP SDK, which is slow to import: import this module late.

Nothing outlives a request, so any server can take the next one, in any version of the protocol.
"""

import asyncio
import contextlib
import itertools
import json
import weakref
from importlib import metadata
from typing import Any

from litestar.types import ASGIApp, Receive, Scope, Send
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from junior.contract import wire
from junior_api import problems
from junior_api.auth import callers, rate_limit
from junior_api.bodies import AnyRequest
from junior_api.mcp import replies, tools

_VERSION = metadata.version("junior")
_INSTRUCTIONS = (
    "Junior is a team's AI agent, and you reach it as the person who connected you. To ask it something, call "
    "sendMessage, then waitForReply. Pass the conversationId again to continue. No tool here approves a call."
)
_TOOLS = [types.Tool.model_validate(definition) for definition in tools.DEFINITIONS]

_cancellations: weakref.WeakValueDictionary[tuple[str, str], asyncio.Event] = weakref.WeakValueDictionary()
"""For each call in this process, by its token's id and its own. Before 2026-07-28, a second request cancels one."""


async def respond(request: AnyRequest) -> ASGIApp:
    """Apply the rate limit, and give the application that sends the answer."""
    body = await request.body()
    message = _decoded(body)
    limiter: rate_limit.Limiter = request.app.state.limiter
    await limiter.charge(request, unless=lambda: _is_unlimited(request, message))
    match message:
        case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
            if cancellation := _cancellations.get(_call_key(request, request_id)):
                cancellation.set()
        case _:
            pass

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        unread = [{"type": "http.request", "body": body, "more_body": False}]

        async def receive_again() -> Any:  # noqa: ANN401
            return unread.pop() if unread else await receive()

        manager = StreamableHTTPSessionManager(_server(request), stateless=True)
        async with manager.run():
            await manager.handle_request(dict(scope), receive_again, send)  # type: ignore[arg-type]

    return answer


def _server(request: AnyRequest) -> Server[Any]:
    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool for tool in _TOOLS if tools.is_offered(request, tool.name)])

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in tools.ARGUMENTS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(tools.ARGUMENTS)}.")
        count = itertools.count(1)
        waiter = replies.Waiter(
            tell=lambda line: context.session.report_progress(next(count), message=line),
            has_given_up=asyncio.Event(),
        )
        _cancellations[_call_key(request, context.request_id)] = waiter.has_given_up
        try:
            text = wire.dumps(await tools.call(request, call.name, call.arguments or {}, waiter))
        except Exception as error:
            problem = problems.from_error(error)
            cause = types.TextContent(text=f"{problem.code}: {problem.detail}")
            return types.CallToolResult(content=[cause], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))

    return Server(
        "junior",
        version=_VERSION,
        title=request.app.state.settings.junior_bot_name,
        instructions=_INSTRUCTIONS,
        get_tool_input_schema=lambda _: None,  # no argument travels in a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _decoded(body: bytes) -> object:
    """The body, or None if it is not JSON, which is for the SDK to refuse."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(body)
    return None


def _call_key(request: AnyRequest, request_id: object) -> tuple[str, str]:
    return callers.token(request).token_id, str(request_id)


async def _is_unlimited(request: AnyRequest, message: object) -> bool:
    match message:
        case {"method": "tools/call", "params": {"name": str(name), "arguments": sent}} if name in tools.ARGUMENTS:
            with contextlib.suppress(problems.Refusal):
                asked = tools.parse(name, sent)
                return bool(await request.app.state.database.read(tools.is_unlimited, callers.caller(request), asked))
        case _:
            pass
    return False
