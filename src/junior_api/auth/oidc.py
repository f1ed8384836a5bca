"""Single sign-on through the team's OpenID Connect provider. Authlib is slow to import, so it is imported late."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from junior.contract import Email
from junior.errors import SetupError
from junior.plugins.oauth import protocol, transport
from junior.plugins.oauth.transport import OauthError
from junior.settings import Settings
from junior.store.access import Forbidden
from junior.text.outside_json import Payload as Document

CALLBACK = "/login/sso/callback"

_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_CLOCK_SKEW_SECONDS = 120
_GOOGLE = "https://accounts.google.com"
_SELF_ASSERTED_HOSTS = (
    "accounts.google.com",
    "login.microsoftonline.com",
    "login.microsoftonline.us",
    "sts.windows.net",
)
"""These also sign for personal accounts or guests, whose unverified address is whatever its owner typed."""
_OKTA_RESPONSE_MODE = "okta_post_message"


@dataclass(frozen=True)
class Client:
    issuer: str
    client_id: str
    client_secret: str
    domains: list[str]
    base_url: str
    trusts_emails: bool | None = None
    """Whether an address needs no `email_verified`. Left out, only Okta's do not."""

    @property
    def redirect_uri(self) -> str:
        return self.base_url + CALLBACK


@dataclass(frozen=True)
class Attempt:
    """One login. Its state, nonce and PKCE verifier derive from a secret in a cookie, so any server can finish it."""

    secret: str

    def proof(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.secret}".encode(errors="replace")).hexdigest()


class Identity(Document):
    sub: str
    email: Email | None = None
    email_verified: bool | None = None
    name: str | None = None
    hd: str | None = None
    """From Google: the domain of the organisation that manages the account."""
    xms_edov: bool | None = None
    """From Entra, in place of `email_verified`: whether the owner of the email's domain is verified."""
    acct: int | None = None
    """From Entra: 0 for a member of the tenant, and 1 for a guest."""

    @property
    def is_verified(self) -> bool | None:
        return self.xms_edov if self.email_verified is None else self.email_verified


class Provider(Document):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)
    response_modes_supported: tuple[str, ...] = ()


class _TokenResponse(Document):
    id_token: str
    access_token: Annotated[str, Field(pattern=r"^[ -~]+$")]


class _Keys(Document):
    keys: list[dict[str, Any]]


def client(settings: Settings) -> Client | None:
    """The provider's settings, or None if single sign-on is off. Raises `SetupError` if only some are set."""
    values = {
        "JUNIOR_OIDC_ISSUER": settings.junior_oidc_issuer,
        "JUNIOR_OIDC_CLIENT_ID": settings.junior_oidc_client_id,
        "JUNIOR_OIDC_CLIENT_SECRET": settings.junior_oidc_client_secret,
        "JUNIOR_OIDC_DOMAINS": settings.junior_oidc_domains,
    }
    if not any(values.values()):
        return None
    if unset := [name for name, value in (values | {"JUNIOR_BASE_URL": settings.junior_base_url}).items() if not value]:
        raise SetupError(f"Single sign-on also needs {', '.join(unset)}")
    if (
        settings.junior_oidc_trust_emails
        and urlsplit(settings.junior_oidc_issuer or "").hostname in _SELF_ASSERTED_HOSTS
    ):
        raise SetupError(
            "JUNIOR_OIDC_TRUST_EMAILS cannot be true for Google or Entra, where anyone can claim an address"
        )
    return Client(
        str(settings.junior_oidc_issuer),
        str(settings.junior_oidc_client_id),
        str(settings.junior_oidc_client_secret),
        settings.junior_oidc_domains,
        str(settings.junior_base_url),
        settings.junior_oidc_trust_emails,
    )


async def discover(client: Client) -> Provider:
    """Fetch the provider's metadata. Nothing is cached, so a change of keys or addresses needs no restart."""
    provider = (await transport.send("GET", f"{client.issuer}/.well-known/openid-configuration")).read(Provider)
    if provider.issuer.rstrip("/") != client.issuer:
        raise OauthError(f"the provider's own name, {provider.issuer[:200]!a}, is not JUNIOR_OIDC_ISSUER")
    return provider


def is_directory(client: Client, provider: Provider) -> bool:
    """Whether the provider's addresses are set by the team's admins, so that nobody has to verify one.

    Okta is known by a response mode of its own, which its metadata lists under a custom domain too.
    """
    if client.trusts_emails is None:
        return _OKTA_RESPONSE_MODE in provider.response_modes_supported
    return client.trusts_emails


async def link(client: Client, attempt: Attempt) -> str:
    endpoint = transport.safe_url((await discover(client)).authorization_endpoint)
    endpoint = endpoint.update_query(scope="openid email profile", nonce=attempt.proof("nonce"))
    state, verifier = attempt.proof("state"), attempt.proof("verifier")
    return protocol.authorization_url(endpoint, client.client_id, client.redirect_uri, state, verifier)


async def identify(client: Client, provider: Provider, attempt: Attempt, code: str) -> Identity:
    """Exchange the authorization code for a verified identity."""
    issued = await _exchange(client, provider, attempt, code)
    identity = await _verify_id_token(client, provider, attempt, issued)
    if identity.is_verified is not None or not provider.userinfo_endpoint:
        return identity
    # The standard lets a provider keep these facts out of the ID token, and Okta does.
    bearer = {"Authorization": f"Bearer {issued.access_token}"}
    answer = await transport.send("GET", provider.userinfo_endpoint, bearer)
    if (fuller := answer.read(Identity)).sub != identity.sub:
        raise OauthError("the provider described someone else")
    return fuller


def admitted_email(client: Client, identity: Identity, *, from_directory: bool = False) -> str:
    """The email address to log in with. Raises `Forbidden` unless the identity belongs to the team."""
    if not identity.email:
        raise Forbidden("Your provider does not give your email address. Junior needs the claim email.")
    if not (identity.is_verified or (from_directory and identity.xms_edov is None)):
        claims = "email_verified (from Microsoft Entra, xms_edov)"
        raise Forbidden(f"Your provider does not say that your email address is verified. Junior needs {claims}.")
    if not identity.email.isascii() or identity.email.lower().rpartition("@")[2] not in client.domains:
        raise Forbidden(f"{identity.email} is not in one of this team's domains.")
    # Anyone who ever had a work address can keep a personal Google or Microsoft account under it.
    if client.issuer == _GOOGLE and not identity.hd:
        raise Forbidden(f"{identity.email} is a personal Google account. Use the one that your team manages.")
    if client.issuer == _GOOGLE and str(identity.hd).lower() not in client.domains:
        raise Forbidden(f"{identity.email} is managed by {identity.hd}, which is not one of this team's domains.")
    if identity.xms_edov and identity.acct != 0:
        raise Forbidden("Microsoft Entra does not say that you are a member, and no guest. Junior needs acct to be 0.")
    return identity.email


async def _exchange(client: Client, provider: Provider, attempt: Attempt, code: str) -> _TokenResponse:
    uses_basic = "client_secret_basic" in provider.token_endpoint_auth_methods_supported
    credentials = protocol.ClientCredentials(client.client_id, client.client_secret, uses_basic)
    parameters = {"code": code, "redirect_uri": client.redirect_uri, "code_verifier": attempt.proof("verifier")}
    response = await protocol.request_tokens(
        provider.token_endpoint, credentials, {}, "authorization_code", **parameters
    )
    return response.read(_TokenResponse)


async def _verify_id_token(client: Client, provider: Provider, attempt: Attempt, issued: _TokenResponse) -> Identity:
    from authlib.oidc.core import CodeIDToken
    from joserfc import errors, jwk, jws, jwt

    published: Any = (await transport.send("GET", provider.jwks_uri)).read(_Keys).model_dump()
    expected = {"client_id": client.client_id, "nonce": attempt.proof("nonce"), "access_token": issued.access_token}
    names = [provider.issuer, *(["accounts.google.com"] if provider.issuer == _GOOGLE else [])]  # it signs as either
    try:
        registry = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        token = jwt.decode(issued.id_token, jwk.KeySet.import_key_set(published), registry=registry)
        claims = CodeIDToken(token.claims, token.header, {"iss": {"values": names}}, expected)
        claims.validate(leeway=_CLOCK_SKEW_SECONDS)
        return Identity.model_validate(token.claims)
    except (errors.JoseError, ValueError) as error:
        fault = getattr(error, "claim", None) or getattr(error, "error", "malformed")
        raise OauthError(f"the provider's ID token does not hold up ({fault})") from None
