"""OAuth's requests, for plugins and for single sign-on. Authlib writes them, and `transport` sends them.

Authlib's own HTTP client would read a body of any size, refuse a form-encoded one, and quote the server in its errors.
Authlib is slow to import, so each function imports what it needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from yarl import URL

from junior.plugins.oauth import transport


@dataclass(frozen=True)
class ClientCredentials:
    """How Junior proves to a server which client it is."""

    client_id: str
    secret: str | None = field(repr=False)
    uses_basic: bool
    """Whether the secret goes in a header, and not in the form."""
    repeats_id: bool = False
    """Whether the form names the client even beside that header. Servers built on the MCP SDK look it up there."""


def authorization_url(endpoint: URL, client_id: str, redirect_uri: str, state: str, verifier: str) -> str:
    """The link that a person opens. A server that does not know PKCE must ignore it, so every link has it."""
    from authlib.oauth2 import OAuth2Client

    client = OAuth2Client[None, None](None, client_id, redirect_uri=redirect_uri, code_challenge_method="S256")
    query, _ = client.create_authorization_url("", state, verifier)
    return str(endpoint.update_query(URL(query).query))  # Authlib would repeat a parameter that the endpoint has


async def request_tokens(
    url: str, client: ClientCredentials, headers: Mapping[str, str], grant_type: str, **parameters: str | None
) -> transport.Response:
    """Exchange a code or a refresh token. The body is JSON if `headers` say so, as some providers demand."""
    from authlib.oauth2.rfc6749.parameters import prepare_token_request

    body = prepare_token_request(grant_type, "", **parameters)
    proof, form = authenticate(client, body)
    form = {name: value for name, value in form.items() if value}
    if any(name.lower() == "content-type" and "json" in value.lower() for name, value in headers.items()):
        return await transport.send("POST", url, {**headers, **proof}, json=form)
    return await transport.send("POST", url, {**headers, **proof}, form=form)


async def revoke_token(url: str, client: ClientCredentials, token: str, token_type: str) -> transport.Response:
    """Revoke by RFC 7009. A client with no secret sends an empty one, which older MCP SDK servers demand."""
    from authlib.oauth2.rfc7009 import prepare_revoke_token_request

    body, _ = prepare_revoke_token_request(token, token_type)
    proof, form = authenticate(client, body)
    return await transport.send("POST", url, proof, form=form)


def authenticate(client: ClientCredentials, body: str = "") -> tuple[dict[str, str], dict[str, str]]:
    """The headers and the form fields of a request with that body, once the client's credentials are added."""
    from authlib.oauth2 import ClientAuth

    method = "client_secret_basic" if client.uses_basic else "client_secret_post"
    _, headers, body = ClientAuth(client.client_id, client.secret, method).prepare("POST", "", {}, body)
    form = dict(parse_qsl(body, keep_blank_values=True))
    return dict(headers), form | ({"client_id": client.client_id} if client.repeats_id else {})
