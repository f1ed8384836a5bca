"""Chooses the credential for a request to a plugin's API."""

from collections.abc import Iterator
from dataclasses import dataclass

import httpx2

from junior import locations
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, ToolError
from junior.contract import GithubAppCredentials, HttpMcp, PluginManifest, StdioMcp, ToolCall
from junior.plugins import github_app, manifests, mcp_secrets
from junior.plugins.oauth.client import Service
from junior.plugins.oauth.grants import Grants
from junior.security import secrets
from junior.store.access import public
from junior.store.github import issues


@dataclass(frozen=True)
class Bearer:
    token: str | None = None
    static_setting: str | None = None
    """The setting that holds the token, if it is a static one, which cannot be replaced."""


class Credentials:
    def __init__(self, plugin: PluginManifest, grants: Grants) -> None:
        self.plugin = plugin
        self._grants = grants
        section = plugin.credentials
        self._static_setting = section.auth_token_env if section else None
        self._app = github_app.installation(plugin, section) if isinstance(section, GithubAppCredentials) else None

    def headers(self) -> dict[str, str]:
        """The manifest's headers for its API, filled in. Raises `manifests.MissingSettingError`."""
        return {name: manifests.fill(self.plugin, value) for name, value in manifests.api_headers(self.plugin).items()}

    async def bearer(
        self, run: AgentRun, call: ToolCall, client: httpx2.AsyncClient, root: httpx2.URL, rejected: str | None = None
    ) -> Bearer | Commit:
        """The token to send, or a pause. A person who can connect their own account never borrows the team's token."""
        plugin, reach = self.plugin, await self._reach(run)
        if reach and reach.only_id:
            if not self._app:
                raise ToolError(
                    f"Here the {plugin.name} plugin may reach only {reach.repository}, which needs the App."
                )
            return Bearer(await self._app.token(client, root, rejected, reach))
        static = manifests.setting(plugin, self._static_setting) if self._static_setting else None
        has_client = plugin.credentials and plugin.oauth and manifests.setting(plugin, plugin.oauth.client_id_env)
        if has_client and (run.actor or not static):
            token = await self._grants.token(run, Service(plugin), rejected)
            return Bearer(token) if token else await self._grants.pause_to_connect(run, call, Service(plugin))
        if self._app:
            return Bearer(await self._app.token(client, root, rejected, reach))
        if static:
            if not (static.isascii() and static.isprintable()):
                raise manifests.MissingSettingError(plugin, f"{self._static_setting} to one line of ASCII")
            return Bearer(static, self._static_setting)
        if needed := manifests.missing_settings(plugin):
            raise manifests.MissingSettingError(plugin, needed)
        return Bearer()

    async def _reach(self, run: AgentRun) -> github_app.Reach | None:
        """In a public repository the token reaches no other, or a stranger could have a private one read out."""
        if self.plugin.name != public.PLUGIN or not (place := locations.on_github(run.location)):
            return None
        rule = await self._grants.database.read(public.rule_for, run.conversation_id, background=True)
        is_narrow = rule is not None and public.PLUGIN not in (rule.plugins or [])
        return github_app.Reach(place.repository, issues.repository_id(place) if is_narrow else None)


def register_secrets(plugin: PluginManifest) -> None:
    """Have the secrets that a manifest names redacted from now on, whatever their settings are called."""
    mcp_secrets.register_of(plugin)
    for name in _secret_settings(plugin):
        value = manifests.setting(plugin, name) or ""
        secrets.register_permanently(value, value.rpartition(" ")[2])  # with a scheme, such as `Bearer`, and without
    if isinstance(section := plugin.credentials, GithubAppCredentials):
        key = github_app.pem(manifests.setting(plugin, section.private_key_env) or "")
        secrets.register_permanently(*key.splitlines()[1:-1])


def _secret_settings(plugin: PluginManifest) -> Iterator[str]:
    """The settings that hold secrets. One in a header or in a secret's variable counts, unless it has a default."""
    templates = [*manifests.api_headers(plugin).values()]
    if plugin.credentials and plugin.credentials.auth_token_env:
        yield plugin.credentials.auth_token_env
    if plugin.oauth:
        yield plugin.oauth.client_secret_env
        templates += (plugin.oauth.token_extra_headers or {}).values()
    if isinstance(plugin.mcp, HttpMcp):
        templates += (plugin.mcp.headers or {}).values()
    if isinstance(plugin.mcp, StdioMcp):
        templates += [value for name, value in (plugin.mcp.env or {}).items() if secrets.is_secret_name(name)]
    defaulted = {name for name, declared in (plugin.env_vars or {}).items() if declared.default is not None}
    yield from (name for name in manifests.PLACEHOLDER.findall(" ".join(templates)) if name not in defaulted)
