"""Finds out which GitHub account is a person's, by GitHub's OAuth flow or by its name. No token of theirs is kept."""

import base64
import contextlib
import re
from dataclasses import dataclass, field

import httpx2
from yarl import URL

from junior.errors import Invalid
from junior.github import client, payloads
from junior.github.client import Client, Gone
from junior.plugins.oauth import protocol
from junior.security import secrets
from junior.settings import Settings

CALLBACK = "/settings/github/callback"


@dataclass(frozen=True)
class Flow:
    """Each method raises `GithubError`."""

    github: Client
    client_id: str
    client_secret: str = field(repr=False)
    redirect_uri: str

    def link(self, state: str, verifier: str) -> str:
        endpoint = URL(f"{client.site_of(self.github.root)}/login/oauth/authorize")
        return str(
            URL(
                protocol.authorization_url(endpoint, self.client_id, self.redirect_uri, state, verifier)
            ).without_query_params("response_type")
        )

    async def identify(self, code: str, verifier: str) -> payloads.User:
        """Raises `Invalid` if GitHub refuses the code."""
        root, url = self.github.root, f"{client.site_of(self.github.root)}/login/oauth/access_token"
        own = {"client_id": self.client_id, "client_secret": self.client_secret, "redirect_uri": self.redirect_uri}
        form, accept = own | {"code": code, "code_verifier": verifier}, {"Accept": "application/json"}
        answer = await self.github.as_is(payloads.UserToken, httpx2.Request("POST", url, data=form, headers=accept))
        if not (token := answer.access_token):  # GitHub gives its refusals the status 200
            raise Invalid(f"GitHub answered {answer.error or 'with no token'}, so no account was linked.")
        secrets.register(token)
        try:
            asking = httpx2.Request("GET", root.join("user"), headers={"Authorization": f"Bearer {token}"})
            return await self.github.as_is(payloads.User, asking)
        finally:
            await self._revoke(token)

    async def _revoke(self, token: str) -> None:
        basic = base64.b64encode(f"{self.client_id}:{self.client_secret}".encode()).decode()
        url, headers = (
            self.github.root.join(f"applications/{self.client_id}/token"),
            {"Authorization": f"Basic {basic}"},
        )
        with contextlib.suppress(client.GithubError):  # it is not stored, so nobody can use it
            await self.github.as_is(
                object, httpx2.Request("DELETE", url, headers=headers, json={"access_token": token})
            )


def flow(settings: Settings) -> Flow | None:
    github, client_id, secret = client.of(settings), settings.github_client_id, settings.github_client_secret
    if not (github and client_id and secret and settings.junior_base_url):
        return None
    return Flow(github, client_id, secret, f"{settings.junior_base_url}{CALLBACK}")


async def by_login(github: Client, login: str) -> payloads.User:
    """Raises `Invalid` or `GithubError`."""
    if not (installations := await github.get(list[payloads.Installation], "app/installations")):
        raise Invalid("The GitHub App is not installed anywhere yet.")
    with contextlib.suppress(Gone):
        if re.fullmatch(r"[A-Za-z0-9_-]{1,100}", login):
            user = await github.get(payloads.User, f"users/{login}", installations[0].id)
            if user.type == "User":
                return user
    raise Invalid(f"GitHub has no person's account named {login!a}.")
