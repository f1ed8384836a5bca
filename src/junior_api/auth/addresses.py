"""Junior's own addresses, as a client must write them."""

from junior.settings import Settings
from junior_api.bodies import AnyRequest

MCP_PATH = "/api/mcp"
MCP_METADATA_PATH = f"/.well-known/oauth-protected-resource{MCP_PATH}"


def base_url(request: AnyRequest) -> str:
    """`JUNIOR_BASE_URL`, or else the address that the request was sent to."""
    settings: Settings = request.app.state.settings
    return settings.junior_base_url or f"{request.scope['scheme']}://{request.headers.get('Host', 'localhost')}"


def mcp_url(request: AnyRequest) -> str:
    return base_url(request) + MCP_PATH
