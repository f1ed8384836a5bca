"""Reads servers' OAuth metadata (RFC 9728 and 8414), and registers Junior with an MCP server (RFC 7591)."""

import asyncio
import re
from collections.abc import Iterable
from typing import Literal

from mcp.client.auth import utils as well_known
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed
from yarl import URL

from junior.contract import HttpMcp, OauthClient
from junior.plugins import manifests
from junior.plugins.oauth import client, transport
from junior.plugins.oauth.client import AuthorizationEndpoint, Service
from junior.plugins.oauth.transport import Model, OauthError, TransientError
from junior.security import addresses
from junior.settings import Settings
from junior.text.outside_json import Payload

_Method = Literal["none", "client_secret_post", "client_secret_basic"]
_METHODS: tuple[_Method, ...] = ("none", "client_secret_post", "client_secret_basic")
_PING = {"jsonrpc": "2.0", "id": 0, "method": "ping"}


class _Registration(Payload):
    client_id: str
    client_secret: str | None = None
    token_endpoint_auth_method: _Method | None = None


async def authorization_endpoint(settings: Settings, service: Service, redirect_uri: str) -> AuthorizationEndpoint:
    """Discover the endpoint, and register anew: a server that has forgotten a client says so only in the browser."""
    server = transport.safe_url(service.address)
    challenge = await _challenge(service)
    metadata = await _resource_metadata(settings, server, _challenge_parameter(challenge, "resource_metadata"))
    issuer = await _server_metadata(settings, server, str(metadata.authorization_servers[0]))
    scopes = (_challenge_parameter(challenge, "scope") or "").split() or metadata.scopes_supported or []
    if scopes and "offline_access" in (issuer.scopes_supported or []):
        scopes = [*scopes, "offline_access"]
    scope = " ".join(dict.fromkeys(scopes))
    resource, token_endpoint = str(metadata.resource), str(issuer.token_endpoint)
    own = service.plugin.oauth
    if own and manifests.fill(service.plugin, own.token_endpoint) == token_endpoint:
        return client.authorization_endpoint(service.plugin, resource, scope)
    authorize = transport.safe_url(str(issuer.authorization_endpoint))
    await _refuse_private_host(settings, server, token_endpoint)
    if not issuer.registration_endpoint:
        raise OauthError("its server registers no clients, so an operator must add one to the manifest, under `oauth`")
    await _refuse_private_host(settings, server, str(issuer.registration_endpoint))
    oauth_client = await _register(issuer, redirect_uri, settings.junior_bot_name, scope, resource)
    names_issuer = bool(issuer.authorization_response_iss_parameter_supported)
    return AuthorizationEndpoint(oauth_client, authorize, {"scope": scope}, str(issuer.issuer), names_issuer)


async def revocation_endpoint(settings: Settings, issued_to: OauthClient, service: Service | None) -> str | None:
    """Where the server that issued a client's tokens revokes them, if its metadata says. Raises `OauthError`.

    `service` is what the grant was made for, or None if the app no longer has it.
    """
    if issued_to.resource:
        server = transport.safe_url(service.address if service else issued_to.resource)
        named = _challenge_parameter(await _challenge(service), "resource_metadata") if service else None
        issuers = [str((await _resource_metadata(settings, server, named)).authorization_servers[0])]
    elif service:
        server = transport.safe_url(issued_to.token_endpoint)
        authorize = client.authorization_endpoint(service.plugin).url
        issuers = [str(server.origin()), str(authorize.origin())]
    else:
        return None
    for name in dict.fromkeys(issuers):
        urls = well_known.build_oauth_authorization_server_metadata_discovery_urls(name, str(server))
        found = await _fetch_first(settings, server, OAuthMetadata, urls)
        # Tokens go only to the server that issued them.
        if found and found.revocation_endpoint and URL(str(found.token_endpoint)) == URL(issued_to.token_endpoint):
            await _refuse_private_host(settings, server, str(found.revocation_endpoint))
            return str(found.revocation_endpoint)
    return None


async def _challenge(service: Service) -> str:
    """The `WWW-Authenticate` header that the server sends to a caller who has no token."""
    assert isinstance(service.plugin.mcp, HttpMcp)
    own = {name: manifests.fill(service.plugin, value) for name, value in (service.plugin.mcp.headers or {}).items()}
    headers = {**own, "Accept": "application/json, text/event-stream"}
    return (await transport.send("POST", service.address, headers, json=_PING)).challenge


def _challenge_parameter(challenge: str, name: str) -> str | None:
    found = re.search(rf'\b{name}\s*=\s*(?:"([^"]*)"|([^\s,]+))', challenge, re.IGNORECASE)
    return found and (found[1] or found[2])


async def _resource_metadata(settings: Settings, server: URL, named: str | None) -> ProtectedResourceMetadata:
    own = str(server.with_query(None))
    urls = well_known.build_protected_resource_metadata_discovery_urls(named, own.rstrip("/"))
    if not (found := await _fetch_first(settings, server, ProtectedResourceMetadata, urls)):
        issuers = [str(server.origin())]  # before June 2025, an MCP server was its own issuer
        return ProtectedResourceMetadata.model_validate({"resource": own, "authorization_servers": issuers})
    if not check_resource_allowed(own, str(found.resource)):
        raise OauthError(f"{server.host} asks for a token that is meant for another server")
    return found


async def _server_metadata(settings: Settings, server: URL, name: str) -> OAuthMetadata:
    host = transport.safe_url(name).host
    urls = well_known.build_oauth_authorization_server_metadata_discovery_urls(name, str(server))
    if not (found := await _fetch_first(settings, server, OAuthMetadata, urls)):
        raise OauthError(f"{host} does not say how to sign in, and may need no sign-in")
    if str(found.issuer).rstrip("/") != name.rstrip("/"):
        raise OauthError(f"{host} describes another authorization server than itself")
    if "S256" not in (found.code_challenge_methods_supported or []):
        raise OauthError(f"{host} does not support PKCE with S256")
    return found


async def _register(issuer: OAuthMetadata, redirect_uri: str, name: str, scope: str, resource: str) -> OauthClient:
    supported = issuer.token_endpoint_auth_methods_supported or ["client_secret_basic"]
    method = next((each for each in _METHODS if each in supported), _METHODS[0])
    request = {
        "client_name": name,
        "application_type": "native" if addresses.is_loopback(URL(redirect_uri).host) else "web",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        **({"scope": scope} if scope else {}),
    }
    registered = (await transport.send("POST", str(issuer.registration_endpoint), json=request)).read(_Registration)
    return OauthClient(
        client_id=registered.client_id,
        client_secret=registered.client_secret,
        method=registered.token_endpoint_auth_method or method,
        token_endpoint=str(issuer.token_endpoint),
        resource=resource,
    )


async def _fetch_first(settings: Settings, server: URL, shape: type[Model], urls: Iterable[str]) -> Model | None:
    for url in dict.fromkeys(urls):
        await _refuse_private_host(settings, server, url)
        try:
            return (await transport.send("GET", url)).read(shape)
        except TransientError:
            raise
        except OauthError:
            continue
    return None


async def _refuse_private_host(settings: Settings, server: URL, url: str) -> None:
    """Keep a server from sending Junior into its private network. If a name turns private later, TLS fails there."""
    host = transport.safe_url(url).raw_host
    if host == server.raw_host:
        return
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
    except (OSError, UnicodeError):
        return  # only a proxy may know the name
    if not all(addresses.is_allowed(str(address[0]), settings.junior_web_allowed_networks) for *_, address in found):
        raise OauthError(
            f"{server.host} names a private address, which an operator can allow in JUNIOR_WEB_ALLOWED_NETWORKS"
        )
