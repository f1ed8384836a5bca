"""Makes the HTTP clients for Junior's own requests. None follows a redirect by itself.

Make one for each call, so that no cookie passes from one person to the next.
"""

import asyncio
import contextlib
import functools
import socket
import ssl
from collections.abc import Sequence

import httpx2

from junior.security import addresses

_HEADERS = {"User-Agent": "Junior", "Accept-Encoding": "gzip"}  # the encoding that `http_bodies` undoes
_CONNECT_SECONDS = 5
"""How long one of a host's addresses is tried, if another is left."""


class PrivateAddressError(httpx2.TransportError):
    """The host has no address that may be reached. No connection was made."""


def for_credentials(*, is_https: bool, timeout_seconds: float) -> httpx2.AsyncClient:
    """A client for requests that hold a secret. It uses a proxy only for HTTPS, where the proxy cannot read them."""
    return httpx2.AsyncClient(headers=_HEADERS, verify=_tls_context(), trust_env=is_https, timeout=timeout_seconds)


def for_public_hosts(allowed: Sequence[addresses.Network]) -> httpx2.AsyncClient:
    """A client that connects only to public addresses and to the `allowed` networks. It has no proxy and no timeout."""
    return httpx2.AsyncClient(headers=_HEADERS, transport=_GuardedTransport(allowed), trust_env=False, timeout=None)


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    """Looks the host up once and connects to an address that it has checked, so DNS cannot change its answer."""

    def __init__(self, allowed: Sequence[addresses.Network]) -> None:
        # The pool goes by address, so a kept connection would serve a second host with the first one's certificate.
        super().__init__(verify=_tls_context(), limits=httpx2.Limits(max_keepalive_connections=0))
        self._allowed = allowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except OSError as error:
            raise httpx2.ConnectError(str(error)) from None
        checked = [str(address) for *_, (address, *_) in found if addresses.is_allowed(str(address), self._allowed)]
        if not checked:
            raise PrivateAddressError(host)
        for address in checked[:-1]:
            with contextlib.suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await super().handle_async_request(_pinned(request, address, _CONNECT_SECONDS))
        return await super().handle_async_request(_pinned(request, checked[-1], None))


def _pinned(request: httpx2.Request, address: str, connect_seconds: float | None) -> httpx2.Request:
    """The request, sent to that IP address. Its `Host` header and the check of the certificate keep the name."""
    extensions = {"sni_hostname": request.url.raw_host.decode().rstrip("."), "timeout": {"connect": connect_seconds}}
    url = request.url.copy_with(host=address)
    return httpx2.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)


@functools.cache
def _tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
