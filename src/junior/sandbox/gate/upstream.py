"""Sends a request on to its host, and keeps the credential out of the answer, in case the host echoes it."""

import contextlib
import re
from collections.abc import AsyncIterable, AsyncIterator, Collection, Mapping
from typing import IO

import httpx2

from junior.plugins import domains
from junior.sandbox.gate.routes import Route
from junior.security import http_clients, secrets
from junior.settings import Settings
from junior.text import http_bodies

_HOP_BY_HOP = re.compile(rb"connection|keep-alive|proxy-.*|transfer-encoding|trailer|upgrade|alt-svc|set-cookie")
_TIMEOUTS = httpx2.Timeout(300, connect=30).as_dict()
_CHUNK_BYTES = 2**16


class Upstream:
    """One Run's connections, so that none passes from one person to the next."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._transports: dict[object, httpx2.AsyncHTTPTransport] = {}

    async def send(
        self, route: Route, request: httpx2.Request, added: Mapping[str, str], body: IO[bytes]
    ) -> httpx2.Response:
        """The head of the answer, which the caller closes. Raises `httpx2.HTTPError`."""
        if (origin := domains.origin(request.url)) not in self._transports:
            allowed = self._settings.junior_web_allowed_networks
            self._transports[origin] = http_clients.transport_to(request.url, allowed, is_named=route.is_named)
        headers = request.headers.copy()
        headers.update({**added, "Host": request.url.netloc.decode()})
        if (size := body.seek(0, 2)) or request.method not in ("GET", "HEAD"):
            headers["Content-Length"] = str(size)
        body.seek(0)
        onward = httpx2.Request(
            request.method,
            request.url,
            headers=headers,
            content=_chunks(body) if size else None,
            extensions={"timeout": _TIMEOUTS},
        )
        return await self._transports[origin].handle_async_request(onward)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def masked(
    response: httpx2.Response, hidden: Collection[str]
) -> tuple[list[tuple[bytes, bytes]], AsyncIterable[bytes]]:
    """The headers and the body for the sandbox, with as many stars as each secret has characters."""
    spellings = sorted(
        {each.encode() for secret in hidden for each in secrets.spellings(secret)}, key=len, reverse=True
    )
    headers = [
        (name, _mask(value, spellings))
        for name, value in response.headers.raw
        if not _HOP_BY_HOP.fullmatch(name.lower())
    ]
    body: AsyncIterable[bytes] = response.aiter_raw()
    if not spellings:
        return headers, body
    if encoding := response.headers.get("content-encoding"):  # though it was asked for none
        headers = [each for each in headers if each[0].lower() not in (b"content-encoding", b"content-length")]
        body = http_bodies.decompress(body, encoding)
    return headers, _mask_stream(body, spellings)


async def read_start(response: httpx2.Response, max_bytes: int) -> bytes:
    start = bytearray()
    async with contextlib.aclosing(response):
        async for chunk in response.aiter_raw():
            start += chunk
            if len(start) >= max_bytes:
                break
    return bytes(start)


async def _chunks(body: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := body.read(_CHUNK_BYTES):
        yield chunk


async def _mask_stream(chunks: AsyncIterable[bytes], spellings: list[bytes]) -> AsyncIterator[bytes]:
    """Hold back only an end that may be the start of a secret, so that a slow stream still arrives as it comes."""
    held = b""
    async for chunk in chunks:
        data = _mask(held + chunk, spellings)
        cut = min(_partial_start(data, spelling) for spelling in spellings)
        held = data[cut:]
        yield data[:cut]
    yield held


def _partial_start(data: bytes, secret: bytes) -> int:
    at = data.find(secret[0], max(len(data) - len(secret) + 1, 0))
    while at >= 0 and not secret.startswith(data[at:]):
        at = data.find(secret[0], at + 1)
    return len(data) if at < 0 else at


def _mask(data: bytes, spellings: list[bytes]) -> bytes:
    for spelling in spellings:
        data = data.replace(spelling, b"*" * len(spelling))
    return data
