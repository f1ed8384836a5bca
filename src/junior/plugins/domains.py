"""Decides where a plugin's credentials may go: which URLs belong to its API, and whether its MCP server's is safe."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import httpx2

from junior.agent.tool import ToolError
from junior.contract import HttpMcp, PluginManifest
from junior.plugins import manifests
from junior.security import addresses, http_clients


def roots(plugin: PluginManifest) -> list[httpx2.URL]:
    """The plugin's `api-domains`, each as a URL that ends with a slash. Raises `ToolError`."""
    return [_root(plugin, entry) for entry in manifests.domains(plugin)]


def resolve(roots: Sequence[httpx2.URL], path_or_url: str) -> httpx2.URL:
    """Parse a URL, or a path under the first root. Raises `ToolError` for a URL that is under no root."""
    text = path_or_url.strip()
    try:
        url = httpx2.URL(text if re.match(r"[\w+.-]+://", text) else f"{roots[0]}{text.lstrip('/')}")
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"`url` is neither a path nor an address: {error}") from None
    if not covers(roots, url):
        raise ToolError(f"This plugin reaches only {', '.join(map(str, roots))}, so nothing was sent.")
    return url


def covers(roots: Sequence[httpx2.URL], url: httpx2.URL) -> bool:
    path = url.raw_path.decode().partition("?")[0]
    climbs = ".." in re.split(r"[/\\;]", unquote(path))  # some servers decode a path before they resolve it
    return not url.userinfo and any(
        origin(url) == origin(root)
        and (root.path == "/" or (f"{path}/".startswith(root.raw_path.decode()) and not climbs))
        for root in roots
    )


def require_safe_mcp_url(plugin: PluginManifest) -> None:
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


def origin(url: httpx2.URL) -> tuple[str, bytes, int]:
    return url.scheme, url.raw_host, http_clients.port(url)


def _root(plugin: PluginManifest, entry: str) -> httpx2.URL:
    text = manifests.fill(plugin, entry)
    problem = f"The {plugin.name} plugin is not set up: {entry} in its api-domains must be"
    try:
        url = httpx2.URL(f"{'' if '://' in text else 'https://'}{text}".rstrip("/") + "/")
    except (httpx2.InvalidURL, ValueError):
        url = httpx2.URL()
    is_host = re.fullmatch(rb"[\w.:-]+", url.raw_host) and 0 < (url.port or 443) < 2**16
    if not is_host or url.scheme not in {"http", "https"} or url.userinfo or url.query or url.fragment:
        raise ToolError(f"{problem} a host, or an address such as https://example.com/api.")
    if url.scheme == "http" and not addresses.is_loopback(url.host):
        raise ToolError(
            f"{problem} an https address. Plain http would show the credential, so it is for loopback only."
        )
    return url
