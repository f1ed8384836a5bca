"""Makes the HTTP clients for Junior's own requests. None follows a redirect by itself.

Make one for each call, so that no cookie passes from one person to the next.
"""

import asyncio
import functools
import socket
import ssl
import urllib.request
from collections.abc import Callable, Sequence

import aiohappyeyeballs
import cachetools
import httpx2

from junior.security import addresses

_HEADERS = {"User-Agent": "Junior", "Accept-Encoding": "gzip"}  # the encoding that `http_bodies` undoes
_ADDRESS_SECONDS = 30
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
    context, proxy = _tls_context(system_roots=True), _https_proxy(host) if is_https else None
    return httpx2.AsyncClient(headers=_HEADERS, verify=context, proxy=proxy, trust_env=False, timeout=None)


def for_public_hosts(allowed: Sequence[addresses.Network]) -> httpx2.AsyncClient:
    """A client that connects only to public addresses and to the `allowed` networks. It has no proxy and no timeout."""
    # The pool goes by address, so a kept connection would serve a second host with the first one's certificate.
    transport = _GuardedTransport(lambda address: addresses.is_allowed(address, allowed), is_for_one_host=False)
    return httpx2.AsyncClient(headers=_HEADERS, transport=transport, trust_env=False, timeout=None)


def transport_to(url: httpx2.URL, allowed: Sequence[addresses.Network], *, is_named: bool) -> httpx2.AsyncHTTPTransport:
    """A transport for that one host, which keeps its connections. With `is_named`, an operator has named it."""
    if url.scheme == "https" and not addresses.is_loopback(url.host) and (proxy := _https_proxy(url.host)):
        return httpx2.AsyncHTTPTransport(verify=_tls_context(system_roots=True), proxy=proxy)
    check = functools.partial(addresses.is_allowed_for_named, url.host) if is_named else addresses.is_allowed
    return _GuardedTransport(lambda address: check(address, allowed), is_for_one_host=True)


def port(url: httpx2.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _https_proxy(host: str) -> str | None:
    proxy = None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get("https")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy  # as httpx2 reads it for the other clients


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    """Looks the host up once and connects to an address that it has checked, so DNS cannot change its answer."""

    def __init__(self, is_allowed: Callable[[str], bool], *, is_for_one_host: bool) -> None:
        limits = httpx2.Limits(max_keepalive_connections=20 if is_for_one_host else 0)
        super().__init__(verify=_tls_context(system_roots=True), limits=limits)
        self._is_allowed = is_allowed
        self._recent = cachetools.TTLCache[str, str](1, _ADDRESS_SECONDS if is_for_one_host else 0)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, host = request.url, request.url.raw_host.decode()
        try:
            if not (address := self._recent.get(host)):
                address = self._recent[host] = await self._address(host, port(url))
        except OSError as error:
            raise httpx2.ConnectError(str(error)) from None
        # The `Host` header and the check of the certificate keep the name.
        url, named = url.copy_with(host=address), {**request.extensions, "sni_hostname": host.rstrip(".")}
        pinned = httpx2.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=named)
        return await super().handle_async_request(pinned)

    async def _address(self, host: str, port: int) -> str:
        """An allowed address of the host. Several are raced, so that a dead one, as with broken IPv6, costs little."""
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        checked = [each for each in found if self._is_allowed(str(each[-1][0]))]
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
