"""OAuth's requests: the link, the exchange of a code, and a refresh."""

import base64
import hashlib
import json
import secrets as random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import quote

import aiohttp
from pydantic import Field
from yarl import URL

from junior.contract import HttpMcp, OauthAttempt, OauthClient, OauthTokens, PluginManifest, PluginOauth
from junior.plugins import manifests
from junior.plugins.oauth import transport
from junior.plugins.oauth.transport import OauthError, PermanentError
from junior.security import secrets
from junior.text.outside_json import Payload

_EARLY_SECONDS = 60
_LONGEST_LIFE = 10 * 365 * 24 * 3600


class _Issued(Payload):
    access_token: Annotated[str, Field(pattern=r"^[ -~]+$", max_length=16_384)]
    refresh_token: Annotated[str, Field(max_length=16_384)] | None = None
    expires_in: Annotated[float, Field(allow_inf_nan=False)] | None = None


@dataclass(frozen=True)
class Service:
    """What a person signs in to: a plugin's API, or its MCP server."""

    plugin: PluginManifest
    mcp: bool = False

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def address(self) -> str:
        """The MCP server's, or where the API's tokens come from."""
        if self.mcp and isinstance(self.plugin.mcp, HttpMcp):
            return manifests.fill(self.plugin, self.plugin.mcp.url)
        return manifests.fill(self.plugin, declared(self.plugin).token_endpoint)

    @property
    def audience(self) -> str:
        """Without the query, which often only picks tools. It is hashed, since a path may hold a setting."""
        return hashlib.sha256(self.address.partition("?")[0].encode(errors="replace")).hexdigest()

    def redirect_uri(self, base_url: str) -> str:
        return f"{base_url}/api/oauth/callback/{'mcp/' if self.mcp else ''}{self.name}"


@dataclass(frozen=True)
class AuthorizationEndpoint:
    """Where people sign in, and as which client."""

    client: OauthClient
    endpoint: URL
    parameters: Mapping[str, str | None]
    issuer: str | None = None
    names_issuer: bool = False


def services(plugin: PluginManifest) -> list[Service]:
    """Without `credentials`, a manifest's `oauth` is only the client for its MCP server."""
    has = {False: bool(plugin.oauth and plugin.credentials), True: isinstance(plugin.mcp, HttpMcp)}
    return [Service(plugin, mcp) for mcp in has if has[mcp]]


def declared(plugin: PluginManifest) -> PluginOauth:
    if plugin.oauth is None:
        raise OauthError(f"The {plugin.name} plugin has no `oauth` in its manifest")
    return plugin.oauth


def authorization_endpoint(
    plugin: PluginManifest, resource: str | None = None, scope: str | None = None
) -> AuthorizationEndpoint:
    """As the manifest gives it. Raises `manifests.MissingSettingError` or `OauthError`."""
    oauth = declared(plugin)
    authorize, token = (
        transport.safe_url(manifests.fill(plugin, url)) for url in (oauth.authorize_endpoint, oauth.token_endpoint)
    )
    client = OauthClient(client_id=login(plugin)[0], method="manifest", token_endpoint=str(token), resource=resource)
    return AuthorizationEndpoint(
        client, authorize, {"scope": oauth.scope or scope, **_filled(plugin, oauth.authorize_params)}
    )


def attempt(service: Service, at: AuthorizationEndpoint, redirect_uri: str) -> tuple[str, OauthAttempt]:
    """A new link, and its state. A server that does not know PKCE must ignore it, so every link has it."""
    state, verifier = f"jrs_{random.token_urlsafe(32)}", random.token_urlsafe(48)
    query = {
        **at.parameters,
        "response_type": "code",
        "client_id": at.client.client_id,
        "redirect_uri": redirect_uri,
        "resource": at.client.resource,
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("="),
        "code_challenge_method": "S256",
        "state": state,
    }
    return state, OauthAttempt(
        client=at.client,
        audience=service.audience,
        url=str(at.endpoint.update_query(_present(query))),
        redirect_uri=redirect_uri,
        verifier=verifier,
        issuer=at.issuer,
        names_issuer=at.names_issuer,
    )


async def exchange(plugin: PluginManifest, begun: OauthAttempt, code: str) -> OauthTokens:
    form = {"code": code, "redirect_uri": begun.redirect_uri, "code_verifier": begun.verifier}
    return await _ask(plugin, begun.client, {"grant_type": "authorization_code", **form})


async def refresh(plugin: PluginManifest, old: OauthTokens) -> OauthTokens:
    return await _ask(plugin, old.client, {"grant_type": "refresh_token", "refresh_token": old.refresh_token})


def conceal(tokens: OauthTokens) -> OauthTokens:
    secrets.register(*filter(None, [tokens.access_token, tokens.refresh_token, tokens.client.client_secret]))
    return tokens


def basic(client_id: str, secret: str) -> str:
    """An `Authorization` header. OAuth has both parts escaped first."""
    return aiohttp.encode_basic_auth(quote(client_id, safe=""), quote(secret, safe=""))


def authenticated(plugin: PluginManifest | None, client: OauthClient) -> tuple[dict[str, str], dict[str, str]]:
    """The headers and the form fields by which Junior proves that it is `client`. Raises `OauthError`."""
    client_id, secret, is_basic = client.client_id, client.client_secret, client.method == "client_secret_basic"
    if client.method == "manifest":
        if plugin is None:
            raise OauthError("the plugin that held the client's secret is gone")
        (client_id, secret), is_basic = login(plugin), declared(plugin).token_auth_method == "basic"
    if not is_basic:
        return {}, _present({"client_id": client_id, "client_secret": secret})
    # A registered client names itself either way: servers that are built on the MCP SDK look it up by this field.
    named = {} if client.method == "manifest" else {"client_id": client_id}
    return {"Authorization": basic(client_id, secret or "")}, named


async def _ask(plugin: PluginManifest, client: OauthClient, form: dict[str, str | None]) -> OauthTokens:
    headers, proof = authenticated(plugin, client)
    if client.method == "manifest":
        headers = _filled(plugin, declared(plugin).token_extra_headers) | headers
    fields = _present({**form, **proof, "resource": client.resource})
    as_json = any(name.lower() == "content-type" and "json" in value.lower() for name, value in headers.items())
    answer = await transport.send(
        "POST", client.token_endpoint, headers, data=json.dumps(fields) if as_json else fields
    )
    if client.method != "manifest" and answer.fields.get("error") in ("invalid_client", "unauthorized_client"):
        raise PermanentError(f"{answer.host} has forgotten Junior's registration")
    issued = answer.read(_Issued)
    tokens = OauthTokens(
        client=client,
        access_token=issued.access_token,
        refresh_token=issued.refresh_token or form.get("refresh_token"),
        refresh_at=_refresh_at(issued.expires_in),
    )
    return conceal(tokens)


def _refresh_at(life: float | None) -> datetime | None:
    if not life or not 0 < life < _LONGEST_LIFE:
        return None
    return datetime.now(UTC) + timedelta(seconds=life - min(_EARLY_SECONDS, life / 2))


def login(plugin: PluginManifest) -> tuple[str, str]:
    """The id and the secret of the manifest's client. Raises `manifests.MissingSettingError`."""
    names = (declared(plugin).client_id_env, declared(plugin).client_secret_env)
    if unset := [name for name in names if not manifests.setting(plugin, name)]:
        raise manifests.MissingSettingError(plugin, *unset)
    client_id, secret = (manifests.setting(plugin, name) or "" for name in names)
    secrets.register(secret)
    return client_id, secret


def _filled(plugin: PluginManifest, values: Mapping[str, str] | None) -> dict[str, str]:
    return {name: manifests.fill(plugin, value) for name, value in (values or {}).items()}


def _present(values: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}
