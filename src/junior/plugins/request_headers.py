"""The headers of a request to a plugin's API that only Junior may set."""

import re

import httpx2

# These say who asks, where the request goes or where it ends.
_RESERVED = re.compile(
    r"authorization|cookie|host|proxy-.*|forwarded|x-forwarded-.*|x-(host|original-ur[il]|rewrite-url)|(x-gitea-)?sudo"
    r"|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te"
)
_HIDING_ECHOES = {"accept-encoding", "range"}
"""These could get an echoed secret past redaction."""


def canonical(name: str) -> str:
    """Spell a header name for comparison. Behind CGI, WSGI and Rack, `_` and `-` are the same."""
    return name.lower().replace("_", "-")


def is_reserved(name: str, *, has_secret: bool = True) -> bool:
    return bool(_RESERVED.fullmatch(canonical(name))) or (has_secret and canonical(name) in _HIDING_ECHOES)


def without_reserved(headers: httpx2.Headers, *, has_secret: bool) -> httpx2.Headers:
    return httpx2.Headers([each for each in headers.raw if not is_reserved(each[0].decode(), has_secret=has_secret)])
