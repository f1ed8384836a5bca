"""Gets the token of a GitHub App's installation, or one that reaches less, and caches it."""

import asyncio
import contextlib
import functools
import re
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cachetools
import httpx2
import pydantic
from joserfc import jwt as jose
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from junior.agent.tool import ToolError
from junior.contract import GithubAppCredentials, PluginManifest
from junior.plugins import api_responses, manifests
from junior.security import secrets
from junior.text.outside_json import Payload

P = TypeVar("P", bound=Payload)

TOKEN_SECONDS = 50 * 60  # GitHub honours a token for an hour
_PEM = re.compile(r"-----BEGIN ((?:RSA )?PRIVATE KEY)-----(.*?)-----END", re.DOTALL)


class _TokenResponse(Payload):
    token: str = pydantic.Field(pattern=r"^[!-~]+$")


class _InstallationResponse(Payload):
    id: int


@dataclass(frozen=True)
class Reach:
    """The repository that a Run is in. Its token is of that repository's installation."""

    repository: str
    only_id: int | None = None
    """The repository's id, if the token must reach no other."""


class Installation:
    def __init__(self, plugin: PluginManifest, app: GithubAppCredentials) -> None:
        self.plugin, self.app = plugin, app
        self._tokens = cachetools.TTLCache[Reach | None, str](1_000, TOKEN_SECONDS, timer=time.time)
        self._minting = asyncio.Lock()

    async def token(
        self, client: httpx2.AsyncClient, root: httpx2.URL, rejected: str | None = None, reach: Reach | None = None
    ) -> str:
        """The cached token, or a new one if that is old or `rejected`. Raises `ToolError`, with what to mend."""
        async with self._minting:
            if (token := self._tokens.get(reach)) in (None, rejected):
                token = self._tokens[reach] = await self._mint(client, root, reach)
            secrets.register(str(token))
            return str(token)

    async def _mint(self, client: httpx2.AsyncClient, root: httpx2.URL, reach: Reach | None) -> str:
        if reach:
            request = client.build_request("GET", root.join(f"repos/{reach.repository}/installation"))
            installation_id = str((await self._ask(client, request, _InstallationResponse)).id)
        else:
            *_, installation_id = manifests.required_settings(self.plugin, *manifests.app_settings(self.app))
        if not re.fullmatch(r"[0-9]+", installation_id):
            wanted = f"{self.app.installation_id_env} to the installation's number"
            raise manifests.MissingSettingError(self.plugin, wanted)
        url = root.join(f"app/installations/{installation_id}/access_tokens")
        limits = {"repository_ids": [reach.only_id]} if reach and reach.only_id else None
        return (await self._ask(client, client.build_request("POST", url, json=limits), _TokenResponse)).token

    async def _ask(self, client: httpx2.AsyncClient, request: httpx2.Request, shape: type[P]) -> P:
        app_id, private_key = manifests.required_settings(self.plugin, self.app.app_id_env, self.app.private_key_env)
        if not (signed := jwt(app_id, private_key)):
            wanted = f"{self.app.private_key_env} to the App's private key, or to the path of its .pem file"
            raise manifests.MissingSettingError(self.plugin, wanted)
        request.headers["Authorization"] = f"Bearer {signed}"
        try:
            response = await api_responses.fetch(client, request)
        except httpx2.HTTPError as error:
            host = request.url.host
            raise ToolError(f"{host} could not be asked for the App's token ({type(error).__name__}).") from None
        if response.head.is_success:
            with contextlib.suppress(pydantic.ValidationError):
                return shape.model_validate_json(response.body or b"")
            detail = f"HTTP {response.head.status_code}"
        else:
            detail = await api_responses.describe(response, ["message"])
        names = ", ".join(manifests.app_settings(self.app))
        advice = f" An operator must check {names}." if response.head.status_code in {401, 404} else ""
        raise ToolError(f"GitHub gave the App no token, so nothing was sent.{advice}\n{detail}")


def jwt(app_id: str, private_key: str) -> str | None:
    """The token by which the App speaks for itself. None if the setting holds no key."""
    now = int(time.time())
    # A minute's margin at each end, for clocks that differ: GitHub allows ten minutes.
    claims = {"iss": app_id, "iat": now - 60, "exp": now + 9 * 60}
    try:
        signed = jose.encode({"alg": "RS256"}, claims, _key(pem(private_key)))
    except (ValueError, JoseError):
        return None
    secrets.register(signed)
    return signed


@functools.lru_cache(maxsize=4)
def _key(text: str) -> RSAKey:
    """Checking a key as it is loaded takes far longer than signing with it."""
    return RSAKey.import_key(text)


def installation(plugin: PluginManifest, app: GithubAppCredentials) -> Installation | None:
    """The App's installation, or None if none of its settings is set."""
    is_set_up = any(manifests.setting(plugin, name) for name in manifests.app_settings(app))
    return Installation(plugin, app) if is_set_up else None


def pem(setting: str) -> str:
    """The private key in a setting, or in the file that it names, with its line breaks restored. Empty if none."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if (path := Path(setting).expanduser()).is_file():
            setting = path.read_text()
    if not (found := _PEM.search(setting)):
        return ""
    lines = textwrap.wrap(re.sub(r"\\[rn]|\s", "", found[2]), 64)
    return "\n".join([f"-----BEGIN {found[1]}-----", *lines, f"-----END {found[1]}-----"])
