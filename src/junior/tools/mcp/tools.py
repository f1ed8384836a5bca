"""Two fixed tools stand for all that MCP servers offer, so that the model's tool list never changes.

Resources and prompts go through the same two, so that every rule on those tools binds them too.
"""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from pydantic import JsonValue

from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, ToolError, builtin
from junior.contract import PluginManifest, ToolCall
from junior.documents.excerpts import Excerpt
from junior.settings import Settings
from junior.tools.mcp import offers, results, text
from junior.tools.mcp.contents import Returned
from junior.tools.mcp.operations import Operation, Work
from junior.tools.mcp.runner import Runner, is_allowed
from junior.tools.mcp.text import Kind


def tools(runner: Runner, settings: Settings) -> list[Tool]:
    timeout = settings.junior_turn_seconds  # an operation has its own limit

    def listing(only: Collection[str] | None) -> str:
        listed = {name: each for name, each in runner.plugins.items() if only is None or name in only}
        return "\n".join(f"- {name}: {' '.join(each.description.split())}" for name, each in listed.items())

    @builtin(
        "searchMcpTools",
        read_only=True,
        ordered=runner.is_ordered,
        target=runner.target,
        timeout=timeout,
        listing=listing,
    )
    async def search_tools(
        run: AgentRun, call: ToolCall, plugin: str, query: str = "", kind: Kind = "tools"
    ) -> str | Excerpt | Commit:
        """Find a plugin's tools, resources or prompts, by keywords or by name, with their arguments. The plugins:"""
        manifest = runner.get(plugin)
        offers.require_allowed(manifest, kind)

        async def work(operation: Operation) -> dict[str, object]:
            listed, is_all = await offers.listed(operation, kind)
            notes = operation.client.instructions if kind == "tools" else None
            others = [each for each in offers.BESIDE_TOOLS if kind == "tools" and offers.is_allowed(manifest, each)]
            extras = {
                "otherKinds": [each for each in others if offers.is_offered(operation.client, each)],
                "serverHasMore": not is_all,
            }
            found = await asyncio.to_thread(text.search_results, kind, listed, query, notes)
            return found | {key: value for key, value in extras.items() if value}

        async def present(found: dict[str, object]) -> str:
            return json.dumps(found, ensure_ascii=False)

        return await runner.run(run, call, manifest, work, present)

    @builtin("callMcpTool", guarded=runner.is_risky, ordered=runner.is_ordered, target=runner.target, timeout=timeout)
    async def call_tool(
        run: AgentRun,
        call: ToolCall,
        plugin: str,
        tool: str | None = None,
        arguments: dict[str, Any] | None = None,
        resource: str | None = None,
        prompt: str | None = None,
    ) -> str | Excerpt | Commit:
        """Call a tool of a plugin's MCP server. Get its name and arguments from searchMcpTools first.

        In place of `tool`, give a `prompt` by name, or a `resource` by URI: listed, linked or a filled-in template.
        """
        manifest = runner.get(plugin)
        work = _work(manifest, tool, resource, prompt, arguments or {}, functools.partial(runner.call_tool, run, call))
        present = functools.partial(results.present, runner.sandboxes.of(run), settings, manifest.name)
        return await runner.run(run, call, manifest, work, present)

    return [search_tools, call_tool]


def _work(
    plugin: PluginManifest,
    tool: str | None,
    resource: str | None,
    prompt: str | None,
    arguments: dict[str, JsonValue],
    call_tool: Callable[..., Awaitable[Returned | Commit]],
) -> Work[Returned | Commit]:
    if tool and not (resource or prompt):
        if not is_allowed(plugin, tool):
            raise ToolError(f"The {plugin.name} plugin has no tool named {tool} among those that it allows.")
        return functools.partial(call_tool, plugin.name, tool, arguments)
    if prompt and not (tool or resource):
        offers.require_allowed(plugin, "prompts")
        return functools.partial(offers.get_prompt, name=prompt, arguments=arguments)
    if resource and not (tool or prompt):
        offers.require_allowed(plugin, "resources")
        if arguments:
            raise ToolError("A resource takes no `arguments`. Write the values into its URI.")
        return functools.partial(offers.read_resource, uri=resource)
    raise ToolError("Give one of `tool`, `resource` and `prompt`.")
