"""The tools that search and call MCP servers. Start at `tools`; `client` connects over `http` or `stdio`."""
