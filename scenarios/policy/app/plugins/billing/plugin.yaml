name: billing
description: An API and an MCP server
credentials: {type: oauth-bearer, api-domains: ["${OFFICE_URL}"], auth-token-env: OFFICE_TOKEN}
mcp: {command: /bin/sh, args: [app/mcp.sh]}
