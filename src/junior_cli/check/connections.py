"""Checks that people can connect plugins, and that the stored connections can still be decrypted."""

import contextlib
from pathlib import Path

from junior.contract import GrantRecord, OauthTokens, PluginManifest
from junior.errors import Invalid, SetupError
from junior.plugins import catalogue, manifests
from junior.plugins.oauth import authorizations, client, transport
from junior.security import encryption
from junior.settings import Settings
from junior.store.db import Database, engines
from junior.store.people import grants
from junior_cli.check.findings import Finding

_MIN_SECRET_LENGTH = 32


def readiness(settings: Settings) -> Finding | list[Finding]:
    plugins = catalogue.load().plugins.values()
    if not any(map(client.services, plugins)):
        return []
    if faults := [finding for plugin in plugins if plugin.oauth for finding in _endpoints(plugin)]:
        return faults
    stored = _grants(settings)
    try:
        if stored or not settings.database_url.startswith("sqlite"):
            encryption.derive_key(settings, authorizations.PURPOSE)
        if lost := sum(not _can_decrypt(settings, grant) for grant in stored):
            advice = "Restore it, or have those people connect again."
            return Finding("FAIL", f"Connections that were encrypted with another JUNIOR_SECRET: {lost}. {advice}")
    except Invalid as error:
        return Finding("FAIL", str(error))
    if settings.junior_secret and len(settings.junior_secret) < _MIN_SECRET_LENGTH:
        return Finding("warn", f"JUNIOR_SECRET has under {_MIN_SECRET_LENGTH} characters, so it may be guessed.")
    if not settings.junior_base_url:
        return Finding("ok", "They work in a browser on this machine. For other people's, set JUNIOR_BASE_URL.")
    return Finding("ok", f"Providers must allow {settings.junior_base_url}/api/oauth/callback/PLUGIN.")


def _endpoints(plugin: PluginManifest) -> list[Finding]:
    try:
        with contextlib.suppress(manifests.MissingSettingError):  # the plugin's own check names those
            client.authorization_endpoint(plugin)
    except transport.OauthError as error:
        return [Finding("FAIL", f"Nobody can sign in to {plugin.name}: {error}.")]
    return []


def _grants(settings: Settings) -> list[GrantRecord]:
    url = engines.create(settings.database_url).url
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        return []  # opening it would make it
    with contextlib.suppress(SetupError), Database.open(settings.database_url) as database:  # it has its own check
        return database.transact(grants.list_all)
    return []


def _can_decrypt(settings: Settings, grant: GrantRecord) -> bool:
    try:
        encryption.decrypt(settings, authorizations.PURPOSE, OauthTokens, grant.sealed)
    except encryption.DecryptionError:
        return False
    return True
