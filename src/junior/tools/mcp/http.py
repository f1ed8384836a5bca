"""MCP's streamable HTTP transport: the SDK's, with a limit of size and with the status that it would swallow."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field

import httpx2
from mcp.client._transport import TransportStreams
from mcp.client.streamable_http import streamable_http_client

from junior.text import http_bodies

_DISCONNECT_TIMEOUT = httpx2.Timeout(2).as_dict()


@dataclass
class Endpoint:
    """One session with a server that has a URL."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    answer: httpx2.Response | None = None
    """The response to the latest message, once it has come."""
    overflowed: bool = False

    @contextlib.asynccontextmanager
    async def open(self, max_bytes: int) -> AsyncIterator[TransportStreams]:
        async def on_request(request: httpx2.Request) -> None:
            request.headers["Accept-Encoding"] = "identity"
            if request.method == "POST":
                self.answer = None
            elif request.method == "DELETE":
                request.extensions["timeout"] = _DISCONNECT_TIMEOUT

        async def on_response(response: httpx2.Response) -> None:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            # A server may compress all the same, and the limit must count the bytes after decompression.
            response.stream = _Capped(response.stream, response.headers.pop("content-encoding", ""), max_bytes, self)
            if response.request.method == "POST":
                self.answer = response

        async with (
            httpx2.AsyncClient(
                headers=self.headers,
                timeout=None,
                trust_env=self.url.lower().startswith("https:"),  # no proxy is shown a token
                event_hooks={"request": [on_request], "response": [on_response]},
            ) as http,
            streamable_http_client(self.url, http_client=http, max_sse_event_size=None) as streams,
        ):
            yield streams


@dataclass
class _Capped(httpx2.AsyncByteStream):
    stream: httpx2.AsyncByteStream
    content_encoding: str
    left: int
    endpoint: Endpoint

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in http_bodies.decompress(self.stream, self.content_encoding):
            self.left -= len(chunk)
            if self.left < 0:
                self.endpoint.overflowed = True
                raise httpx2.ReadError("too long")
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
