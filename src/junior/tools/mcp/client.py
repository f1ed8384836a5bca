"""A visit is one short connection to an MCP server. Visits share nothing, so no state passes between people."""

import contextlib
import importlib.metadata
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from http import HTTPStatus

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import JsonValue, ValidationError

from junior.security import secrets
from junior.tools.mcp.http import Endpoint
from junior.tools.mcp.stdio import Program

Server = Endpoint | Program

_MAX_MIB, _MAX_TOOLS, _MAX_PAGES, _CAUSE_CHARACTERS = 16, 5_000, 200, 1_000
_JUNIOR = types.Implementation(name="junior", version=importlib.metadata.version("junior"))
_REJECTION_CODES = {types.METHOD_NOT_FOUND, types.INVALID_PARAMS}

# The SDK logs what a server sent, which may be people's words. Each such fault reaches us as an error too.
for name in ("mcp", "client"):
    logging.getLogger(name).setLevel(logging.CRITICAL)


class VisitFailed(Exception):
    """A visit failed. The message completes a sentence that begins "The server"."""

    def __init__(self, cause: str, *, in_doubt: bool = False) -> None:
        super().__init__(cause)
        self.in_doubt = in_doubt
        """A call that changes something may have been carried out."""


class Unauthorized(VisitFailed):
    """The server wants a token, or another one."""


@dataclass
class Visit:
    client: Client
    limit: anyio.CancelScope
    seconds: float

    is_writing: bool = False

    async def tools(self) -> list[types.Tool]:
        found: list[types.Tool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await self.client.list_tools(cursor=cursor)
            found += page.tools
            if len(found) > _MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return found
        raise VisitFailed(f"lists more than {_MAX_TOOLS:,} tools, or {_MAX_PAGES} pages of them")

    async def call(self, tool: types.Tool, arguments: dict[str, JsonValue]) -> types.CallToolResult:
        self.is_writing = not is_read_only(tool)
        self.limit.deadline = anyio.current_time() + self.seconds
        return await self.client.call_tool(tool.name, arguments)


def is_read_only(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


@contextlib.asynccontextmanager
async def visit(server: Server, seconds: float) -> AsyncIterator[Visit]:
    """Open a visit. Connecting and listing share `seconds`; a call gets as long again. Raises only `VisitFailed`."""
    transport = server.open(_MAX_MIB * 2**20)
    client = Client(transport, client_info=_JUNIOR, cache=None, validate_tool_results=False)
    current = Visit(client, anyio.move_on_after(seconds), seconds)
    is_done = False
    try:
        with current.limit:
            async with client:
                yield current
                is_done = True
        if not is_done:
            raise TimeoutError
    except Exception as error:
        if not is_done:  # a failure while disconnecting does not matter
            raise _failure(_first_error(error), server, current) from None


def _first_error(error: BaseException) -> BaseException:
    return _first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _failure(error: BaseException, server: Server, current: Visit) -> VisitFailed:
    if isinstance(error, VisitFailed):
        return error
    answer = server.answer if isinstance(server, Endpoint) else None
    if answer and answer.status_code == HTTPStatus.UNAUTHORIZED:
        return Unauthorized("refused the credential (HTTP 401)")
    cause = f"sent more than {_MAX_MIB} MiB" if server.overflowed else _cause(error, current.seconds)
    if answer and not answer.is_success:
        cause += f" (HTTP {answer.status_code})"
    if isinstance(server, Program) and (tail := secrets.redact(server.stderr_tail.decode(errors="replace")).strip()):
        cause += f". Its standard error ends: {tail[-_CAUSE_CHARACTERS:]}"
    is_refusal = (answer and answer.is_client_error) or (isinstance(error, MCPError) and error.code in _REJECTION_CODES)
    return VisitFailed(cause, in_doubt=current.is_writing and not is_refusal)


def _cause(error: BaseException, seconds: float) -> str:
    match error:
        case TimeoutError():
            return f"gave no answer in {seconds:g} seconds"
        case httpx2.ConnectError():
            return f"cannot be reached: {error}"
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol() | httpx2.LocalProtocolError() | UnicodeError():
            return "has a URL or a header that cannot be sent"  # the error would quote it
        case ConnectionClosedError() | httpx2.TransportError():
            return "closed the connection"
        case OSError():
            return f"cannot be started: {error}"
        case ValidationError() | MCPError(code=types.PARSE_ERROR):
            return "sent something that is not MCP"
        case _:
            return f"failed: {secrets.redact(str(error))[:_CAUSE_CHARACTERS]}"
