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
        asyncio.run(oidc.discover(client))
    except OauthError as error:
        return Finding("FAIL", f"Nobody can log in through {client.issuer}: {error}.")
    return Finding("ok", f"For {', '.join(client.domains)}. The provider must allow {client.redirect_uri}.")
