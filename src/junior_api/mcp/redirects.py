"""The addresses to which a browser may carry a code: HTTPS, loopback, or an app's own scheme (RFC 8252)."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode, urlsplit

_MAX_LENGTH = 500
# No blank, backslash or fragment, which browsers and parsers read differently.
_URI = re.compile(r"[a-z][a-z0-9+.-]*:/[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]+")
_WEB_AUTHORITY = re.compile(r"([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?")
_LOOPBACK = re.compile(r"http://(127\.0\.0\.1|\[::1\]|localhost)(?::[0-9]{1,5})?(?=[/?]|$)")
_BROWSERS_OWN = {"about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"}

RULE = f"HTTPS, HTTP on loopback, or an app's own scheme, with no fragment and at most {_MAX_LENGTH} characters"


def is_allowed(uri: str) -> bool:
    if len(uri) > _MAX_LENGTH or not _URI.fullmatch(uri):
        return False
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    if parts.scheme == "https":
        return bool(_WEB_AUTHORITY.fullmatch(parts.netloc))
    return bool(_LOOPBACK.match(uri)) if parts.scheme == "http" else parts.scheme not in _BROWSERS_OWN


def is_among(uri: str, registered: Iterable[str]) -> bool:
    """Whether it is exactly one of those. On loopback the port may differ, since an app takes whichever is free."""
    return is_allowed(uri) and _without_port(uri) in map(_without_port, registered)


def is_on_device(uri: str) -> bool:
    """Whether the code goes to a program on the person's own computer."""
    return not uri.startswith("https:")


def place(uri: str) -> str:
    """What a person should know of it: the host, or all of an app's address, since a browser's scheme names a site."""
    parts = urlsplit(uri)
    return parts.netloc if parts.scheme in ("http", "https") else uri


def with_query(uri: str, fields: Mapping[str, str]) -> str:
    return f"{uri}{'&' if '?' in uri else '?'}{urlencode(fields)}"


def _without_port(uri: str) -> str:
    return _LOOPBACK.sub(r"http://\1", uri, count=1) if _LOOPBACK.match(uri) else uri
