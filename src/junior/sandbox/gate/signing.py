"""Picks the headers that sign a request in at its host, and says which secrets they hold."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2

from junior.agent.calls import execution
from junior.agent.tool import Commit
from junior.plugins import domains
from junior.plugins.credentials import Bearer, Credentials
from junior.sandbox.gate import forks
from junior.sandbox.gate.judge import Judge
from junior.sandbox.gate.proxy import Refusal
from junior.sandbox.gate.routes import Route
from junior.security import http_clients, secrets

_GIT = re.compile(r"/(info/refs|info/lfs/.*|git-upload-pack|git-receive-pack)$")


@dataclass(frozen=True)
class Credential:
    headers: dict[str, str]
    hidden: Sequence[str] = ()
    renewable: str | None = None
    """The token, if there may be a better one after a 401."""


def is_git(url: httpx2.URL) -> bool:
    return _GIT.search(url.path) is not None


async def credential_for(route: Route, judge: Judge | None, url: httpx2.URL, rejected: str | None = None) -> Credential:
    """Raises `Refusal`, as when the Actor has yet to sign in."""
    identity = {"Accept-Encoding": "identity"}  # so that an echo can be found
    if judge and not await forks.may_sign(route, judge, url):
        return Credential({})
    if route.authorization:
        return Credential(identity | {"Authorization": route.authorization}, [route.authorization.split()[-1]])
    if not (route.credentials and judge):
        return Credential({})
    await judge.require_allowed(route.credentials.plugin.name, url.netloc.decode())
    try:
        fixed, bearer = route.credentials.headers(), await _bearer(route.credentials, judge, rejected)
    except execution.EXPECTED_ERRORS as error:
        raise Refusal(str(error)) from None
    hidden = [secret for value in fixed.values() for secret in secrets.find(value)]
    for_git = is_git(url)
    headers = identity | {
        name: value for name, value in fixed.items() if not for_git or name.lower() not in ("accept", "content-type")
    }
    if not bearer.token:
        return Credential(headers, hidden)
    basic = base64.b64encode(f"x-access-token:{bearer.token}".encode()).decode()  # forges take no bearer from git
    secrets.register(basic)
    headers["Authorization"] = f"Basic {basic}" if for_git else f"Bearer {bearer.token}"
    sent = [bearer.token, basic] if for_git else [bearer.token]
    return Credential(headers, [*hidden, *sent], None if bearer.static_setting else bearer.token)


async def _bearer(credentials: Credentials, judge: Judge, rejected: str | None) -> Bearer:
    plugin, api = credentials.plugin, domains.roots(credentials.plugin)[0]
    seconds = judge.guardian.settings.junior_http_seconds
    async with http_clients.for_credentials(is_https=api.scheme == "https", timeout_seconds=seconds) as client:
        given = await credentials.bearer(judge.run, judge.latest_call, client, api, rejected)
    if isinstance(given, Commit):
        raise judge.wait_for_sign_in(plugin.name, given)
    return given
