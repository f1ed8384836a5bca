"""Keeps the credentials for an MCP server out of plain HTTP."""

import httpx2

from junior.agent.tool import ToolError
from junior.contract import HttpMcp, PluginManifest
from junior.plugins import manifests
from junior.security import addresses


def require_safe(plugin: PluginManifest) -> None:
    """Raise `ToolError` if plain HTTP would show a credential. `oauth.transport` does so for people's tokens."""
    if not isinstance(plugin.mcp, HttpMcp):
        return
    try:
        url = httpx2.URL(manifests.fill(plugin, plugin.mcp.url))
    except (httpx2.InvalidURL, UnicodeError):
        return  # nothing can be sent there
    is_exposed = url.scheme == "http" and not addresses.is_loopback(url.host)
    if is_exposed and (plugin.mcp.headers or url.userinfo or url.query):
        raise ToolError(
            f"The {plugin.name} plugin is not set up: its mcp.url must be an https address. Plain http would show its "
            "headers, login and query, so with any of those it is for loopback only."
        )
