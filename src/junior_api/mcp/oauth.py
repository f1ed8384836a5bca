"""Junior as the authorization server of its MCP clients: what it publishes, and what it asks of each request."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from junior.contract import (
    AuthorizationServerMetadata,
    ClientRegistration,
    McpClientRecord,
    ProtectedResourceMetadata,
    RegisteredClient,
    TokenScope,
    wire,
)
from junior.contract.base import storable
from junior.store.people import tokens
from junior_api import bodies
from junior_api.auth import addresses
from junior_api.bodies import AnyRequest
from junior_api.mcp import redirects
from junior_api.problems import Refusal

CONSENT_PATH = "/oauth/authorize"

_GRANT_TYPES = ["authorization_code", "refresh_token"]
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_MAX_NAME = 60


class OauthRefusal(Exception):
    """An error with one of OAuth's own codes."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


@dataclass(frozen=True)
class Parameters:
    """A query or a form. As in RFC 6749, a blank value counts as left out, and a repeated one is refused."""

    sent: Mapping[str, Sequence[str]]

    def get(self, name: str) -> str:
        values = self.sent.get(name, [])
        if len(values) > 1:
            raise OauthRefusal("invalid_request", f"{name}: expected one value")
        return storable(values[0]) if values else ""

    def require(self, name: str) -> str:
        if not (value := self.get(name)):
            raise OauthRefusal("invalid_request", f"{name}: expected a value")
        return value


def resource_metadata(request: AnyRequest) -> ProtectedResourceMetadata:
    return ProtectedResourceMetadata(
        resource=addresses.mcp_url(request),
        resource_name=request.app.state.settings.junior_bot_name,
        authorization_servers=[addresses.base_url(request)],
        scopes_supported=tokens.SCOPES,
        bearer_methods_supported=["header"],
    )


def server_metadata(request: AnyRequest) -> AuthorizationServerMetadata:
    base_url = addresses.base_url(request)
    return AuthorizationServerMetadata(
        issuer=base_url,
        authorization_endpoint=base_url + CONSENT_PATH,
        token_endpoint=f"{base_url}/api/oauth/token",
        registration_endpoint=f"{base_url}/api/oauth/register",
        revocation_endpoint=f"{base_url}/api/oauth/revoke",
        scopes_supported=tokens.SCOPES,
        response_types_supported=["code"],
        response_modes_supported=["query"],
        grant_types_supported=_GRANT_TYPES,
        code_challenge_methods_supported=["S256"],
        token_endpoint_auth_methods_supported=["none"],
        revocation_endpoint_auth_methods_supported=["none"],
        authorization_response_iss_parameter_supported=True,
    )


def challenge(request: AnyRequest) -> str:
    """The `WWW-Authenticate` header that starts a client's sign-in."""
    error = 'error="invalid_token", ' if "Authorization" in request.headers else ""
    metadata = addresses.base_url(request) + addresses.MCP_METADATA_PATH
    return f'Bearer {error}resource_metadata="{metadata}", scope="{" ".join(tokens.SCOPES)}"'


def read_registration(body: bytes) -> tuple[str, list[str]]:
    """A client's name, fit to show, and its redirect URIs."""
    try:
        with bodies.explained():
            sent = json.loads(body)
            if isinstance(sent, dict):
                sent = {name: sent[name] for name in ClientRegistration.model_fields if sent.get(name) is not None}
            asked = wire.parse(ClientRegistration, sent)
    except Refusal as refusal:
        raise OauthRefusal("invalid_client_metadata", str(refusal)) from None
    if not all(map(redirects.is_allowed, asked.redirect_uris)):
        raise OauthRefusal("invalid_redirect_uri", f"redirect_uris: expected {redirects.RULE}")
    # Control characters would reach an admin's terminal, and those of direction could turn a sentence round.
    printable = "".join(each if each.isprintable() else " " for each in (asked.client_name or "")[:1000])
    return " ".join(printable.split())[:_MAX_NAME] or "An unnamed client", asked.redirect_uris


def registered(client: McpClientRecord) -> RegisteredClient:
    return RegisteredClient(
        client_id=client.client_id,
        client_id_issued_at=int(client.created_at.timestamp()),
        client_name=client.name,
        redirect_uris=client.redirect_uris,
        grant_types=_GRANT_TYPES,
        response_types=["code"],
        token_endpoint_auth_method="none",
    )


def read_authorization(request: AnyRequest, sent: Parameters) -> tuple[str, list[TokenScope]]:
    """The PKCE challenge of a request for consent, and the scopes that it asks for."""
    if sent.require("response_type") != "code":
        raise OauthRefusal("unsupported_response_type", "response_type: expected code")
    if sent.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(sent.get("code_challenge")):
        raise OauthRefusal("invalid_request", "code_challenge: expected PKCE, with the method S256")
    require_resource(request, sent)
    asked = sent.get("scope").split()  # clients add scopes of other servers', such as `offline_access`
    return sent.get("code_challenge"), ["read"] if "read" in asked and "write" not in asked else tokens.SCOPES


def require_resource(request: AnyRequest, sent: Parameters) -> None:
    """Refuse a token that is meant for another server (RFC 8707). Clients from before 2025-06-18 name none."""
    ours = addresses.mcp_url(request)
    if any(each and each.rstrip("/").lower() != ours.lower() for each in sent.sent.get("resource", [])):
        raise OauthRefusal("invalid_target", f"resource: expected {ours}")
