"""Checks single sign-on, if it is set up."""

import asyncio

from junior.plugins.oauth.transport import OauthError
from junior.settings import Settings
from junior_cli.check.findings import Finding


def single_sign_on(settings: Settings) -> Finding | list[Finding]:
    from junior_api.auth import oidc

    if not (client := oidc.client(settings)):
        return []
    try:
        provider = asyncio.run(oidc.discover(client))
    except OauthError as error:
        return Finding("FAIL", f"Nobody can log in through {client.issuer}: {error}.")
    trust = ", whether or not an address is verified" if oidc.is_directory(client, provider) else ""
    return Finding("ok", f"For {', '.join(client.domains)}{trust}. The provider must allow {client.redirect_uri}.")
