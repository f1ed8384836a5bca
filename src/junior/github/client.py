"""Calls GitHub's REST API as the App, or as one of its installations, within GitHub's rate limits."""

import asyncio
import collections
import contextlib
import functools
import json
import re
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import cachetools
import httpx2
import pydantic

from junior import locations
from junior.contract import wire
from junior.errors import SetupError
from junior.github import payloads
from junior.plugins import api_responses, domains, github_app
from junior.plugins.api_responses import ApiResponse
from junior.security import addresses, http_clients, secrets
from junior.settings import Settings

T = TypeVar("T")

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_FACT_SECONDS = 600
_LIMIT_PAUSES, _SETUP_PAUSES = 60, 30
"""Waits, in units of JUNIOR_RETRY_SECONDS. GitHub asks for a minute where a limit names no time."""
_MAX_LIMIT_SECONDS = 3600
_APP = 0
"""Stands for the App itself among the installations, each of which has limits of its own."""


class GithubError(Exception):
    """GitHub has not done what was asked."""


class TransientError(GithubError):
    """Trying again later may help. Unless `is_limit`, a write may have taken effect."""

    def __init__(self, cause: str, retry_after: float, *, is_limit: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.is_limit = retry_after, is_limit


class PermanentError(GithubError):
    """GitHub has refused."""


class Gone(PermanentError):
    """The thing has been deleted or moved, or the App no longer reaches it."""


class Moved(Gone):
    """GitHub answers with a redirect."""


class TooLarge(PermanentError):
    """The answer is over the limit of what Junior reads."""


@dataclass
class _Pace:
    limited_until: float = 0
    next_write_at: float = 0
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)


def of(settings: Settings) -> "Client | None":
    """The App's client, if it is set up. A process has one, so that all its callers share the tokens and the limits."""
    if not (settings.github_app_id and settings.github_app_private_key):
        return None
    key, seconds = settings.github_app_private_key, settings.junior_http_seconds
    return _shared(settings.github_api_url, settings.github_app_id, key, seconds, settings.junior_retry_seconds)


def require(settings: Settings) -> "Client":
    if not (client := of(settings)):
        raise PermanentError("GitHub is not set up, since GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY are not both set")
    return client


def api_root(setting: str) -> httpx2.URL:
    """GITHUB_API_URL, ending with a slash. Raises `SetupError`."""
    with contextlib.suppress(httpx2.InvalidURL):
        url = httpx2.URL(f"{'' if '://' in setting else 'https://'}{setting.rstrip('/')}/")
        if url.host and (url.scheme == "https" or (url.scheme == "http" and addresses.is_loopback(url.host))):
            return url
    raise SetupError("GITHUB_API_URL must be an https address, such as https://HOST/api/v3.")


def site_of(root: httpx2.URL) -> str:
    """Where that API's pages are."""
    host = root.host.removeprefix("api.") if root.path == "/" else root.host
    return str(root.copy_with(host=host, path="/")).rstrip("/")


class Client:
    """Each method raises `GithubError`. None tries again by itself, but for a new token."""

    def __init__(self, api_url: str, app_id: str, private_key: str, seconds: float, retry_seconds: float) -> None:
        self._api_url, self._app_id, self._private_key = api_url, app_id, private_key
        self._seconds, self.retry_seconds = seconds, retry_seconds
        self._paces = collections.defaultdict[int, _Pace](_Pace)
        self._apps = cachetools.TTLCache[int, payloads.App](1, _FACT_SECONDS)
        self.known_app: payloads.App | None = None
        """The App as GitHub last described it, however long ago."""
        self._installations = cachetools.TTLCache[str, int](10_000, _FACT_SECONDS)
        self._tokens = cachetools.TTLCache[int, str](1_000, github_app.TOKEN_SECONDS)
        secrets.register_permanently(*github_app.pem(private_key).splitlines()[1:-1])

    @property
    def root(self) -> httpx2.URL:
        try:
            return api_root(self._api_url)
        except SetupError as error:
            raise self._not_set_up(str(error)) from None

    @property
    def enterprise_site(self) -> str | None:
        return None if (site := site_of(self.root)) == locations.GITHUB else site

    async def app(self) -> payloads.App:
        if not (app := self._apps.get(_APP)):
            app = self._apps[_APP] = self.known_app = await self.get(payloads.App, "app")
        return app

    async def installation_of(self, repository: str) -> int:
        if not (found := self._installations.get(repository)):
            installation = await self.get(payloads.Installation, f"repos/{repository}/installation", follow=True)
            found = self._installations[repository] = installation.id
        return found

    def forget_installation(self, repository: str) -> bool:
        """True if one was remembered, which the repository may since have left."""
        return self._installations.pop(repository, None) is not None

    async def get(self, shape: type[T], path: str, installation: int = _APP, *, follow: bool = False) -> T:
        return (await self.page(shape, path, installation, follow=follow))[0]

    async def page(
        self, shape: type[T], path: str, installation: int = _APP, *, follow: bool = False
    ) -> tuple[T, Mapping[str, str]]:
        """An answer, and the addresses in its `Link` header by their `rel`. `path` may be such an address.

        Only with `follow` is a redirect followed. An issue that has moved may be in a repository with other readers.
        """
        answer = await self._call("GET", path, installation)
        if follow and answer.head.has_redirect_location:
            answer = await self._call("GET", answer.head.headers["location"], installation)
        links = {str(rel): link["url"] for rel, link in answer.head.links.items()}
        return self._parsed(shape, answer), links

    async def as_is(self, shape: type[T], request: httpx2.Request) -> T:
        """Send a request that brings its own credential, or needs none."""
        return self._parsed(shape, await self._fetch(request))

    async def write(self, method: str, path: str, installation: int = _APP, body: object = None) -> None:
        """Call it within `writing`."""
        self._require_success(await self._call(method, path, installation, body))

    @contextlib.asynccontextmanager
    async def writing(self, installation: int = _APP) -> AsyncIterator[None]:
        """Wait for the turn to write. GitHub asks for one write at a time, with a second between two."""
        pace = self._paces[installation]
        async with pace.writing:
            await asyncio.sleep(pace.next_write_at - time.time())
            try:
                yield
            finally:
                pace.next_write_at = time.time() + self.retry_seconds

    async def _call(self, method: str, path: str, installation: int, body: object = None) -> ApiResponse:
        url = self.root.join(path)
        if not domains.covers([self.root], url):
            raise Gone("GitHub points outside its API")
        if installation == _APP:
            answer = await self._send(method, url, _APP, self._jwt(), body)
            if answer.head.status_code == httpx2.codes.UNAUTHORIZED:
                raise self._not_set_up("GitHub refuses GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY.")
            return answer
        for _ in range(2):  # a 401 has changed nothing, so it is safe to try again with a new token
            answer = await self._send(method, url, installation, await self._token(installation), body)
            if answer.head.status_code != httpx2.codes.UNAUTHORIZED:
                return answer
            self._tokens.pop(installation, None)
        raise TransientError("GitHub refuses the token that it has just given", self.retry_seconds)

    async def _send(self, method: str, url: httpx2.URL, installation: int, token: str, body: object) -> ApiResponse:
        pace = self._paces[installation]
        if (wait := pace.limited_until - time.time()) > 0:
            raise TransientError("GitHub's rate limit is reached", wait, is_limit=True)
        headers = {**_HEADERS, "Authorization": f"Bearer {token}"}
        answer = await self._fetch(httpx2.Request(method, url, headers=headers, json=body))
        if wait := self._limit(answer):
            pace.limited_until = max(pace.limited_until, time.time() + wait)
            if answer.head.status_code in {403, 429}:
                raise TransientError("GitHub's rate limit is reached", wait, is_limit=True)
        return answer

    async def _fetch(self, asked: httpx2.Request) -> ApiResponse:
        is_https = asked.url.scheme == "https"
        try:
            async with http_clients.for_credentials(is_https=is_https, timeout_seconds=self._seconds) as http:
                request = http.build_request(asked.method, asked.url, headers=asked.headers, content=asked.content)
                return await api_responses.fetch(http, request)
        except httpx2.HTTPError as error:
            raise TransientError(f"GitHub cannot be reached ({type(error).__name__})", self.retry_seconds) from None

    def _limit(self, answer: ApiResponse) -> float:
        """How long GitHub wants no more requests. The answer that uses up the last one may be a success."""
        headers, status = answer.head.headers, answer.head.status_code
        if seconds := _number(headers.get("retry-after")):
            return min(seconds, _MAX_LIMIT_SECONDS)
        if headers.get("x-ratelimit-remaining") == "0" and (reset := _number(headers.get("x-ratelimit-reset"))):
            return min(max(reset - time.time(), self.retry_seconds), _MAX_LIMIT_SECONDS)
        is_limit = status == httpx2.codes.TOO_MANY_REQUESTS or (
            status == httpx2.codes.FORBIDDEN and "rate limit" in _message(answer).lower()
        )
        return _LIMIT_PAUSES * self.retry_seconds if is_limit else 0

    async def _token(self, installation: int) -> str:
        if not (token := self._tokens.get(installation)):
            answer = await self._call("POST", f"app/installations/{installation}/access_tokens", _APP)
            token = self._tokens[installation] = self._parsed(payloads.Token, answer).token
        secrets.register(token)
        return token

    def _jwt(self) -> str:
        if not (signed := github_app.jwt(self._app_id, self._private_key)):
            raise self._not_set_up("GITHUB_APP_PRIVATE_KEY is neither the App's private key nor its file's path.")
        return signed

    def _not_set_up(self, cause: str) -> TransientError:
        """Comments wait while the settings are wrong, so that mending them loses nothing."""
        return TransientError(cause.rstrip("."), _SETUP_PAUSES * self.retry_seconds)

    def _parsed(self, shape: type[T], answer: ApiResponse) -> T:
        self._require_success(answer)
        if answer.body is None:
            raise TooLarge(f"GitHub's answer is over {api_responses.MAX_BYTES >> 20} MiB")
        try:
            fields = json.loads(answer.body or b"{}", object_hook=payloads.storable_texts)
            parsed: T = wire.adapter(shape).validate_python(fields)  # type: ignore[arg-type]
        except (ValueError, RecursionError):
            raise TransientError("GitHub's answer cannot be read", self.retry_seconds) from None
        return parsed

    def _require_success(self, answer: ApiResponse) -> None:
        head = answer.head
        if head.is_success:
            return
        cause = f"GitHub answered {head.status_code} {_message(answer)}".strip(" .")
        if head.is_server_error:
            raise TransientError(cause, self.retry_seconds)
        raise (Moved if head.is_redirect else Gone if head.status_code in {404, 410} else PermanentError)(cause)


_shared = functools.cache(Client)


def _number(header: str | None) -> int:
    return int(header) if header and re.fullmatch(r"[0-9]{1,12}", header) else 0


def _message(answer: ApiResponse) -> str:
    with contextlib.suppress(pydantic.ValidationError):
        return payloads.Error.model_validate_json(answer.body or b"").message[:200]
    return ""
