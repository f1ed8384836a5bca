"""The route of Junior's MCP server, and those by which its clients get tokens."""

import asyncio
import importlib
import re
from urllib.parse import parse_qs

from litestar import Response, get, post
from litestar.datastructures import CacheControlHeader
from litestar.types import ASGIApp

from junior.contract import (
    AuthorizationServerMetadata,
    IssuedTokens,
    OauthProblem,
    ProtectedResourceMetadata,
    RegisteredClient,
    wire,
)
from junior.store.people import client_tokens, mcp_clients
from junior_api import problems
from junior_api.auth import addresses, browsers, callers, rate_limit
from junior_api.bodies import AnyRequest
from junior_api.mcp import oauth
from junior_api.mcp.oauth import OauthRefusal
from junior_api.parameters import Database
from junior_api.problems import Refusal

_NO_STORE = CacheControlHeader(no_store=True)


def _challenge(request: AnyRequest, error: Exception) -> Response[str]:
    response = problems.respond(request, error)
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = oauth.challenge(request)
    return response


def _refuse(_: AnyRequest, error: OauthRefusal) -> Response[str]:
    detail = re.sub(r'[^ -~]|["\\]', "'", str(error))  # all that RFC 6749 allows there
    problem = OauthProblem(error=error.code, error_description=detail)
    return Response(wire.dumps(problem), status_code=400, media_type="application/json")


@post(addresses.MCP_PATH, opt=callers.MCP | rate_limit.EXEMPT, exception_handlers={Exception: _challenge})
async def serve_mcp(request: AnyRequest) -> ASGIApp:
    """`protocol` applies the rate limit, and `tools` the scopes, since both depend on the call in the body."""
    if "Origin" in request.headers and not browsers.is_same_origin(request):
        raise Refusal("forbidden", "Another site's page may not use this MCP server.")
    if request.content_type[0].lower() != "application/json":
        raise Refusal("malformed_json", "Send the message with `Content-Type: application/json`.")
    await _import_protocol()
    from junior_api.mcp import protocol

    return await protocol.respond(request)


@get(addresses.MCP_METADATA_PATH, opt=callers.OPEN)
async def get_resource_metadata(request: AnyRequest) -> ProtectedResourceMetadata:
    return oauth.resource_metadata(request)


@get("/.well-known/oauth-authorization-server", opt=callers.OPEN)
async def get_server_metadata(request: AnyRequest) -> AuthorizationServerMetadata:
    return oauth.server_metadata(request)


@post("/api/oauth/register", opt=callers.OPEN, exception_handlers={OauthRefusal: _refuse})
async def register_client(request: AnyRequest, database: Database) -> RegisteredClient:
    name, redirect_uris = oauth.read_registration(await request.body())
    limiter: rate_limit.Limiter = request.app.state.limiter
    limiter.charge_registration(request)
    return oauth.registered(await database.write(mcp_clients.register, name, redirect_uris))


@post(
    "/api/oauth/token",
    status_code=200,
    opt=callers.OPEN,
    cache_control=_NO_STORE,
    exception_handlers={OauthRefusal: _refuse},
)
async def issue_tokens(request: AnyRequest, database: Database) -> IssuedTokens:
    sent = await _form(request)
    if (grant_type := sent.require("grant_type")) not in ("authorization_code", "refresh_token"):
        raise OauthRefusal("unsupported_grant_type", "grant_type: expected authorization_code or refresh_token")
    client_id = await _client_id(database, sent)
    oauth.require_resource(request, sent)
    secret = sent.require("code" if grant_type == "authorization_code" else "refresh_token")
    # Anyone may call this route, so only a secret that Junior gave out gets as far as the database's writer.
    if not (person_id := await database.read(client_tokens.holder_id, secret)):
        raise OauthRefusal("invalid_grant", client_tokens.UNKNOWN)
    request.app.state.limiter.charge_person(person_id)
    if grant_type == "authorization_code":
        proof = sent.require("code_verifier"), sent.get("redirect_uri")
        issued = await database.write(client_tokens.exchange, client_id, secret, *proof)
    else:
        issued = await database.write(client_tokens.refresh, client_id, secret)
    if isinstance(issued, str):
        raise OauthRefusal("invalid_grant", issued)
    return issued


@post("/api/oauth/revoke", status_code=200, opt=callers.OPEN, exception_handlers={OauthRefusal: _refuse})
async def revoke_tokens(request: AnyRequest, database: Database) -> dict[str, str]:
    """An unknown token is no error (RFC 7009)."""
    sent = await _form(request)
    client_id, secret = await _client_id(database, sent), sent.require("token")
    if token := await database.read(client_tokens.find, secret):
        if token.client_id != client_id:
            raise OauthRefusal("invalid_grant", "That token is not this client's.")
        await database.write(client_tokens.give_up, token)
    return {}


async def _form(request: AnyRequest) -> oauth.Parameters:
    try:
        return oauth.Parameters(parse_qs((await request.body()).decode(), max_num_fields=50))
    except ValueError:
        raise OauthRefusal("invalid_request", "Expected a URL-encoded form.") from None


async def _client_id(database: Database, sent: oauth.Parameters) -> str:
    if not (client := await database.read(mcp_clients.find, sent.require("client_id"))):
        raise OauthRefusal("invalid_client", "That client is unknown, or has expired. Register again.")
    return client.client_id


_is_imported = False


async def _import_protocol() -> None:
    """Import the SDK at the first request, and off the loop: it takes most of a second."""
    global _is_imported
    if not _is_imported:
        await asyncio.to_thread(importlib.import_module, "junior_api.mcp.protocol")
        _is_imported = True
