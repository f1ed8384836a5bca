"""Gets the token of a GitHub App's installation, and caches it."""

import asyncio
import contextlib
import re
import textwrap
import time
from pathlib import Path

import httpx2
import pydantic
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from junior.agent.tool import ToolError
from junior.contract import GithubAppCredentials, PluginManifest
from junior.plugins import api_responses, manifests
from junior.security import secrets
from junior.text.outside_json import Payload

_CACHE_SECONDS = 50 * 60  # GitHub honours a token for an hour
_PEM = re.compile(r"-----BEGIN ((?:RSA )?PRIVATE KEY)-----(.*?)-----END", re.DOTALL)


class _TokenResponse(Payload):
    token: str = pydantic.Field(pattern=r"^[!-~]+$")


class Installation:
    def __init__(self, plugin: PluginManifest, app: GithubAppCredentials) -> None:
        self.plugin, self.app = plugin, app
        self._token, self._expires_at = "", 0.0
        self._minting = asyncio.Lock()

    async def token(self, client: httpx2.AsyncClient, root: httpx2.URL, rejected: str | None = None) -> str:
        """The cached token, or a new one if that is old or `rejected`. Raises `ToolError`, with what to mend."""
        async with self._minting:
            if time.time() >= self._expires_at or self._token == rejected:
                self._token, self._expires_at = await self._mint(client, root), time.time() + _CACHE_SECONDS
            secrets.register(self._token)
            return self._token

    async def _mint(self, client: httpx2.AsyncClient, root: httpx2.URL) -> str:
        names = manifests.app_settings(self.app)
        app_id, private_key, installation_id = manifests.required_settings(self.plugin, *names)
        if not re.fullmatch(r"[0-9]+", installation_id):
            wanted = f"{self.app.installation_id_env} to the installation's number"
            raise manifests.MissingSettingError(self.plugin, wanted)
        headers = {"Authorization": f"Bearer {self._app_jwt(app_id, private_key)}"}
        url = root.join(f"app/installations/{installation_id}/access_tokens")
        try:
            response = await api_responses.fetch(client, client.build_request("POST", url, headers=headers))
        except httpx2.HTTPError as error:
            raise ToolError(f"{root.host} could not be asked for the App's token ({type(error).__name__}).") from None
        if response.head.is_success:
            with contextlib.suppress(pydantic.ValidationError):
                return _TokenResponse.model_validate_json(response.body or b"").token
            detail = f"HTTP {response.head.status_code}"
        else:
            detail = await api_responses.describe(response, ["message"])
        advice = f" An operator must check {', '.join(names)}." if response.head.status_code in {401, 404} else ""
        raise ToolError(f"GitHub gave the App no token, so nothing was sent.{advice}\n{detail}")

    def _app_jwt(self, app_id: str, private_key: str) -> str:
        now = int(time.time())
        # A minute's margin at each end, for clocks that differ: GitHub allows ten minutes.
        claims = {"iss": app_id, "iat": now - 60, "exp": now + 9 * 60}
        try:
            signed = jwt.encode({"alg": "RS256"}, claims, RSAKey.import_key(pem(private_key)))
        except (ValueError, JoseError):
            wanted = f"{self.app.private_key_env} to the App's private key, or to the path of its .pem file"
            raise manifests.MissingSettingError(self.plugin, wanted) from None
        secrets.register(signed)
        return signed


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
