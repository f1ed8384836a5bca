"""Makes the HTTP clients for Junior's own requests. None follows a redirect by itself.

Make one for each call, so that no cookie passes from one person to the next.
"""

import asyncio
import functools
import socket
import ssl
import urllib.request
from collections.abc import Sequence

import aiohappyeyeballs
import httpx2

from junior.security import addresses

_HEADERS = {"User-Agent": "Junior", "Accept-Encoding": "gzip"}  # the encoding that `http_bodies` undoes
_HEAD_START_SECONDS = 0.25
"""How long one of a host's addresses is tried alone, before the next is tried beside it (RFC 8305)."""


class PrivateAddressError(httpx2.TransportError):
    """The host has no address that may be reached. No connection was made."""


def for_credentials(*, is_https: bool, timeout_seconds: float) -> httpx2.AsyncClient:
    """A client for requests that hold a secret. It uses a proxy only for HTTPS, where the proxy cannot read them."""
    context = _tls_context(system_roots=False)
    return httpx2.AsyncClient(headers=_HEADERS, verify=context, trust_env=is_https, timeout=timeout_seconds)


def for_oauth(host: str, *, is_https: bool) -> httpx2.AsyncClient:
    """A client with no timeout. Of the proxy settings it reads only `HTTPS_PROXY` and `NO_PROXY`, for HTTPS."""
    proxy = urllib.request.getproxies().get("https") if is_https and not urllib.request.proxy_bypass(host) else None
    if proxy and "://" not in proxy:  # as httpx2 reads the setting for the other clients
        proxy = f"http://{proxy}"
    context = _tls_context(system_roots=True)
    return httpx2.AsyncClient(headers=_HEADERS, verify=context, proxy=proxy, trust_env=False, timeout=None)


def for_public_hosts(allowed: Sequence[addresses.Network]) -> httpx2.AsyncClient:
    """A client that connects only to public addresses and to the `allowed` networks. It has no proxy and no timeout."""
    return httpx2.AsyncClient(headers=_HEADERS, transport=_GuardedTransport(allowed), trust_env=False, timeout=None)


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    """Looks the host up once and connects to an address that it has checked, so DNS cannot change its answer."""

    def __init__(self, allowed: Sequence[addresses.Network]) -> None:
        # The pool goes by address, so a kept connection would serve a second host with the first one's certificate.
        super().__init__(verify=_tls_context(system_roots=True), limits=httpx2.Limits(max_keepalive_connections=0))
        self._allowed = allowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, host = request.url, request.url.raw_host.decode()
        try:
            address = await self._address(host, url.port or (443 if url.scheme == "https" else 80))
        except OSError as error:
            raise httpx2.ConnectError(str(error)) from None
        # The `Host` header and the check of the certificate keep the name.
        url, named = url.copy_with(host=address), {"sni_hostname": host.rstrip(".")}
        pinned = httpx2.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=named)
        return await super().handle_async_request(pinned)

    async def _address(self, host: str, port: int) -> str:
        """An allowed address of the host. Several are raced, so that a dead one, as with broken IPv6, costs little."""
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        checked = [each for each in found if addresses.is_allowed(str(each[-1][0]), self._allowed)]
        if not checked:
            raise PrivateAddressError(host)
        if len(checked) == 1:
            return str(checked[0][-1][0])
        # httpx2 cannot take over a socket, so the winner is closed and connected to again.
        with await aiohappyeyeballs.start_connection(checked, happy_eyeballs_delay=_HEAD_START_SECONDS) as winner:
            return str(winner.getpeername()[0])


@functools.cache
def _tls_context(*, system_roots: bool) -> ssl.SSLContext:
    """With `system_roots`, `SSL_CERT_FILE` adds to the system's folder of certificates. Otherwise it replaces it."""
    context = httpx2.create_ssl_context()
    if system_roots:
        context.load_default_certs()
    return context
