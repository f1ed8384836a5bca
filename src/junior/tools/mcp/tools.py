"""Two fixed tools stand for those of every MCP server, so that the model's tool list never changes."""

import contextlib
import difflib
import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

import httpx2
from cachetools import LRUCache
from mcp import types

from junior.agent.run import AgentRun
from junior.agent.tool import Commit, OutcomeUnknown, Tool, ToolError, builtin
from junior.contract import HttpMcp, PluginManifest, StdioMcp, ToolCall
from junior.errors import Invalid
from junior.plugins import domains, manifests
from junior.plugins.oauth.client import Service
from junior.plugins.oauth.grants import Grants
from junior.security import secrets
from junior.settings import Settings
from junior.tools.mcp import client, text
from junior.tools.mcp.client import Server, Unauthorized, Visit, VisitFailed
from junior.tools.mcp.http import Endpoint
from junior.tools.mcp.stdio import Program

T = TypeVar("T")
Work = Callable[[Visit, Sequence[types.Tool]], Awaitable[T]]

_MAX_REMEMBERED = 2_000
_AUTHORIZATION_SECONDS = 120


def tools(plugins: Mapping[str, PluginManifest], grants: Grants, settings: Settings) -> list[Tool]:
    servers = _Servers(plugins, grants, settings)
    listing = "\n".join(f"- {name}: {' '.join(each.description.split())}" for name, each in servers.plugins.items())
    timeout = 4 * settings.junior_mcp_seconds + _AUTHORIZATION_SECONDS  # two visits, so that theirs is the limit

    @builtin("searchMcpTools", read_only=True, target=servers.target, timeout=timeout, description_suffix=listing)
    async def search_tools(run: AgentRun, call: ToolCall, plugin: str, query: str = "") -> dict[str, object] | Commit:
        """Find a plugin's tools, by keywords or by name, with their arguments. The plugins:"""

        async def work(visit: Visit, offered: Sequence[types.Tool]) -> dict[str, object]:
            return text.search_results(offered, query, visit.client.instructions)

        return await servers.run_or_connect(run, call, servers.get(plugin), work)

    @builtin("callMcpTool", guarded=servers.is_risky, target=servers.target, timeout=timeout)
    async def call_tool(
        run: AgentRun, call: ToolCall, plugin: str, tool: str, arguments: dict[str, Any] | None = None
    ) -> str | Commit:
        """Call a tool of a plugin's MCP server. Get its name and arguments from searchMcpTools first."""
        manifest = servers.get(plugin)
        if not _is_allowed(manifest, tool):
            raise ToolError(f"The {manifest.name} plugin has no tool named {tool} among those that it allows.")

        async def work(visit: Visit, offered: Sequence[types.Tool]) -> types.CallToolResult:
            by_name = {each.name: each for each in offered}
            if tool not in by_name:
                hint = "".join(f". Try {name}" for name in difflib.get_close_matches(tool, by_name, 1))
                raise VisitFailed(f"has no tool named {tool}{hint}")
            return await visit.call(by_name[tool], arguments or {})

        returned = await servers.run_or_connect(run, call, manifest, work)
        if isinstance(returned, Commit):
            return returned
        if returned.is_error:
            raise ToolError(text.call_result(returned) or f"{tool} failed, and gave no reason.")
        return text.call_result(returned)

    return [search_tools, call_tool]


class _Servers:
    """Visits the plugins' servers as a Run's Actor, and remembers which of their tools are read-only."""

    def __init__(self, plugins: Mapping[str, PluginManifest], grants: Grants, settings: Settings) -> None:
        self.plugins = {name: plugins[name] for name in sorted(plugins) if plugins[name].mcp}
        self._grants = grants
        self._seconds = settings.junior_mcp_seconds
        self._is_read_only: LRUCache[tuple[str, str], dict[str, bool]] = LRUCache(_MAX_REMEMBERED)
        """By Turn and plugin. A Turn has one Actor, so what a server told one person decides nothing for another."""

    async def is_risky(self, run: AgentRun, plugin: str, tool: str, **_: object) -> bool:
        try:
            manifest = self.get(plugin)
            _server(manifest, None)
        except ToolError:
            return False  # the call will be refused unsent, so nobody need be asked about it
        if not _is_allowed(manifest, tool):
            return False
        if (run.turn_id, manifest.name) not in self._is_read_only:
            with contextlib.suppress(VisitFailed, ToolError, Invalid):
                await self._as_actor(run, manifest, _list_only)
        return not self._is_read_only.get((run.turn_id, manifest.name), {}).get(tool)

    def target(
        self, run: AgentRun, plugin: str, tool: str | None = None, **_: object
    ) -> tuple[str | None, str | None, str | None]:
        if not (manifest := self.plugins.get(plugin.strip().lower())):
            return None, None, None
        listed = tool if tool in self._is_read_only.get((run.turn_id, manifest.name), {}) else None
        with contextlib.suppress(ToolError, httpx2.InvalidURL):
            if isinstance(manifest.mcp, HttpMcp):
                return manifest.name, httpx2.URL(manifests.fill(manifest, manifest.mcp.url)).netloc.decode(), listed
        return manifest.name, None, listed

    def get(self, name: str) -> PluginManifest:
        if not (plugin := self.plugins.get(name.strip().lower())):
            raise ToolError(f"There is no MCP plugin named {name}. There are: {', '.join(self.plugins)}.")
        return plugin

    async def run_or_connect(self, run: AgentRun, call: ToolCall, plugin: PluginManifest, work: Work[T]) -> T | Commit:
        try:
            return await self._as_actor(run, plugin, work)
        except VisitFailed as failure:
            if isinstance(failure, Unauthorized) and _uses_oauth(plugin):
                return await self._grants.pause_to_connect(run, call, Service(plugin, mcp=True))
            kind = OutcomeUnknown if failure.in_doubt else ToolError
            raise kind(f"The {plugin.name} server {str(failure).rstrip('.')}.") from None

    async def _as_actor(self, run: AgentRun, plugin: PluginManifest, work: Work[T]) -> T:
        """Visit with the Actor's token or, if they have none, without: only a 401 shows that a server wants one."""
        _server(plugin, None)  # a missing setting comes before any grant
        service = Service(plugin, mcp=True)
        token = await self._grants.token(run, service) if _uses_oauth(plugin) else None
        try:
            return await self._visit(run, plugin, token, work)
        except Unauthorized:  # a 401 has changed nothing, so it is safe to try again
            if token and (renewed := await self._grants.token(run, service, rejected=token)):
                return await self._visit(run, plugin, renewed, work)
            raise

    async def _visit(self, run: AgentRun, plugin: PluginManifest, token: str | None, work: Work[T]) -> T:
        async with client.visit(_server(plugin, token), self._seconds) as visit:
            offered = [each for each in await visit.tools() if _is_allowed(plugin, each.name)]
            self._is_read_only[run.turn_id, plugin.name] = {each.name: client.is_read_only(each) for each in offered}
            return await work(visit, offered)


async def _list_only(*_: object) -> None:
    """The work of a visit that is made only to learn which tools are read-only."""


def _is_allowed(plugin: PluginManifest, name: str) -> bool:
    assert plugin.mcp
    return plugin.mcp.allowed_tools is None or name in plugin.mcp.allowed_tools


def _uses_oauth(plugin: PluginManifest) -> bool:
    return isinstance(plugin.mcp, HttpMcp) and "authorization" not in map(str.lower, plugin.mcp.headers or {})


def _server(plugin: PluginManifest, token: str | None) -> Server:
    """The server that a manifest describes. Raises `ToolError`, with what an operator must mend."""
    assert plugin.mcp
    match plugin.mcp:
        case HttpMcp(url=url, headers=headers):
            [url], headers = _expand(plugin, [url], headers or {})
            domains.require_safe_mcp_url(plugin)
            return Endpoint(url, headers | ({"Authorization": f"Bearer {token}"} if token else {}))
        case StdioMcp(command=command, args=args, env=env):
            return Program(*_expand(plugin, [command, *(args or [])], env or {}))


def _expand(plugin: PluginManifest, words: Sequence[str], named: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    fill = functools.partial(manifests.fill, plugin)
    fill(" ".join([*words, *named.values()]))  # to name every missing setting at once
    values = {name: fill(value) for name, value in named.items()}
    for name, value in values.items():
        if secrets.is_secret_name(name) or name.lower() == "authorization":
            secrets.register(value, value.rpartition(" ")[2])  # with its scheme, such as `Bearer`, and without
    return [*map(fill, words)], values
