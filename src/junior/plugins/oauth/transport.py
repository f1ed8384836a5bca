"""One request to an authorization server, and what its answer means."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import aiohttp
from pydantic import BaseModel, ValidationError
from yarl import URL

from junior.agent.tool import ToolError
from junior.contract import wire
from junior.security import addresses

SECONDS = 15
"""The longest that one request may take."""

_MOST_BYTES = 2**20
_ERROR_CODE = re.compile(r"[a-z_]{1,64}")


class OauthError(ToolError):
    """The message names the cause, and holds none of the server's own prose."""


class TransientError(OauthError):
    """Another try may work."""


class PermanentError(OauthError):
    """The code or refresh token will never work."""


D = TypeVar("D", bound=BaseModel)


@dataclass(frozen=True)
class Answer:
    host: str
    status: int
    challenge: str
    fields: dict[str, Any]

    def read(self, shape: type[D]) -> D:
        """Raises `OauthError`. Some servers send their errors with the status 200."""
        code = error_code(self.fields.get("error"))
        if self.status in (408, 429) or self.status >= 500:
            raise TransientError(f"{self.host} answered {self.status}")
        if code or not 200 <= self.status < 300:
            kind = PermanentError if code in ("invalid_grant", "bad_refresh_token") else OauthError
            raise kind(f"{self.host} answered {code or self.status}")
        try:
            return shape.model_validate(self.fields)
        except ValidationError as error:
            raise OauthError(f"{self.host} sent an answer that is of no use ({wire.explain(error)})") from None


def error_code(given: object) -> str | None:
    """Only a code goes on to the model, since anything longer could hold instructions or a secret."""
    return (given if isinstance(given, str) and _ERROR_CODE.fullmatch(given) else "an error") if given else None


def safe_url(url: str) -> URL:
    """Plain HTTP would show passwords, codes and tokens, so it is for loopback only."""
    with contextlib.suppress(ValueError):
        parsed = URL(url)
        is_safe = parsed.scheme == "https" or (parsed.scheme == "http" and addresses.is_loopback(parsed.host))
        if is_safe and parsed.host and "@" not in parsed.raw_authority:
            return parsed
    raise OauthError("an address for signing in is not HTTPS, or holds a login")


async def send(method: str, url: str, headers: Mapping[str, str] | None = None, **body: Any) -> Answer:  # noqa: ANN401
    """The request may hold a secret, so no redirect is followed, and no proxy is shown plain HTTP."""
    address, content = safe_url(url), bytearray()
    host, sent = address.host or "", {"Accept": "application/json", **(headers or {})}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(SECONDS), trust_env=address.scheme == "https") as http,
            http.request(method, address, headers=sent, allow_redirects=False, **body) as response,
        ):
            while response.content_type != "text/event-stream" and (chunk := await response.content.readany()):
                content += chunk
                if len(content) > _MOST_BYTES:
                    raise OauthError(f"{host} sent over 1 MiB")
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:  # their messages may quote a header
        raise TransientError(f"{host} gave no answer ({type(error).__name__})") from None
    challenge = ", ".join(response.headers.getall("WWW-Authenticate", []))
    return Answer(host, response.status, challenge, _fields(content.decode("utf-8-sig", "replace")))


def _fields(text: str) -> dict[str, Any]:
    try:
        return found if isinstance(found := json.loads(text), dict) else {}
    except (ValueError, RecursionError):
        return dict(parse_qsl(text))  # as servers older than the standard answer
