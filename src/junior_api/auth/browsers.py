"""Reads and sets Junior's cookies, and checks which site a browser's request came from."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from litestar import Response

from junior.settings import Settings
from junior_api.bodies import AnyRequest

LOGIN = "junior_login"


def cookie(request: AnyRequest, name: str) -> str | None:
    return request.cookies.get(_full_name(request, name)) or None


def set_cookie(request: AnyRequest, response: Response[Any], name: str, value: str, lifetime: timedelta) -> None:
    name, max_age = _full_name(request, name), int(lifetime.total_seconds())
    # Under Strict, a link that is followed from Slack would arrive logged out.
    response.set_cookie(name, value, max_age=max_age, httponly=True, samesite="lax", secure=_is_https(request))


def drop_cookie(request: AnyRequest, response: Response[Any], name: str) -> None:
    set_cookie(request, response, name, "", timedelta())


def is_same_origin(request: AnyRequest) -> bool:
    """Whether one of Junior's own pages sent the request.

    Over plain HTTP a browser sends only `Origin`, and blanks even that under `Referrer-Policy: no-referrer`.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    scheme = "https" if _is_https(request) else "http"
    public = urlsplit(_base_url(request))
    ours = [f"{scheme}://{host}" for host in (request.headers.get("Host"), public.netloc) if host]
    return request.headers.get("Origin") in ours


def _full_name(request: AnyRequest, name: str) -> str:
    """Add the `__Host-` prefix under HTTPS, so that a neighbouring subdomain cannot plant the cookie."""
    return f"__Host-{name}" if _is_https(request) else name


def _is_https(request: AnyRequest) -> bool:
    return request.scope["scheme"] == "https" or _base_url(request).startswith("https:")


def _base_url(request: AnyRequest) -> str:
    settings: Settings = request.app.state.settings
    return settings.junior_base_url or ""
