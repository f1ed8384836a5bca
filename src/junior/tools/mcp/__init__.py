"""The tools that list and call the tools of MCP servers."""
