"""Plugins with MCP servers, and the model's calls to them."""

from junior.testing.model import Call
from tests.plugins import apis

READ, WRITE = ("get_issue", {"number": 7}), ("create_issue", {"title": "Crash"})


def search(plugin, query=""):
    return Call("searchMcpTools", {"plugin": plugin, "query": query})


def call(plugin, tool, arguments=None):
    return Call("callMcpTool", {"plugin": plugin, "tool": tool} | ({"arguments": arguments} if arguments else {}))


def install(deployment, **servers):
    for name, server in servers.items():
        apis.install(deployment, name, mcp=server)
