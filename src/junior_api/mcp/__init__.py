"""Junior as an MCP server. Start at `tools`: `protocol` carries their calls, and `oauth` lets a client get a token."""
