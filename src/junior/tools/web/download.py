"""Downloads one page, from addresses that are allowed and from no others."""

import errno
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
from yarl import URL

from junior.agent.tool import ToolError
from junior.security import addresses

MAX_BYTES, MAX_REDIRECTS = 5 << 20, 10

_HEADERS = {"User-Agent": "Junior (webFetch)", "Accept": "text/html, text/*;q=0.9, */*;q=0.5"}
_TEXT = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript|toml|(x-)?(yaml|ndjson))|")


@dataclass(frozen=True)
class Download:
    url: URL
    """After redirects."""
    media_type: str
    """Empty if the server named none."""
    charset: str | None
    content: bytes


async def get(url: URL, allowed: Sequence[addresses.Network]) -> Download:
    """Download a page, or raise `ToolError`. The caller sets the time limit."""
    refused = []

    def open_socket(found: aiohttp.AddrInfoType) -> socket.socket:
        """Every connection starts here, after any redirect and look-up, and goes to the address that is checked."""
        family, kind, protocol, _, (address, *_) = found
        if not addresses.is_allowed(str(address), allowed):
            refused.append(address)
            raise PermissionError(errno.EACCES, "refused")
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(socket_factory=open_socket)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, headers=_HEADERS, timeout=aiohttp.ClientTimeout()) as http,
            http.get(url, max_redirects=MAX_REDIRECTS + 1) as response,
        ):
            return await _read(response)
    except aiohttp.TooManyRedirects:
        raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.") from None
    except aiohttp.RedirectClientError:
        raise ToolError("The page redirects to something that is no http or https URL.") from None
    except aiohttp.ClientConnectorError as error:
        if refused and error.errno == errno.EACCES:
            cause = "is a private or local address. An operator can allow it in JUNIOR_WEB_ALLOWED_NETWORKS"
            raise ToolError(f"{error.host} {cause}.") from None
        raise ToolError(str(error)) from None
    except (aiohttp.ClientError, ValueError) as error:
        raise ToolError(f"The page could not be fetched ({type(error).__name__}).") from None


async def _read(response: aiohttp.ClientResponse) -> Download:
    if response.status >= 300:
        raise ToolError(f"The server answered with the status {response.status}.")
    media_type = response.content_type if "Content-Type" in response.headers else ""
    if not _TEXT.fullmatch(media_type):
        raise ToolError(f"That is {media_type:.100}, and only pages and text can be read.")
    content = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):  # decompressed, and only as fast as it is read
        content += chunk
        if len(content) > MAX_BYTES:
            raise ToolError(f"The page is larger than {MAX_BYTES >> 20} MiB.")
    return Download(response.url, media_type, response.charset, bytes(content))
