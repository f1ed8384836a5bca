"""`httpRequest`: the host calls a plugin's API, and adds the credential that the model never sees."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import httpx2
from pydantic import BeforeValidator, WithJsonSchema

from junior.agent.run import AgentRun
from junior.agent.tool import Commit, OutcomeUnknown, Tool, ToolError, builtin
from junior.contract import PluginManifest, ToolCall
from junior.plugins import api_responses, domains, manifests
from junior.plugins.api_responses import ApiResponse
from junior.plugins.credentials import Bearer, Credentials
from junior.plugins.oauth.grants import Grants
from junior.security import http_clients
from junior.settings import Settings

_MAX_BODY_BYTES = 2**20
_MAX_REDIRECTS = 5
_AUTHORIZATION_SECONDS = 60
_READ_METHODS = {"GET", "HEAD"}
_NAME, _VALUE = re.compile(r"[A-Za-z0-9_-]+"), re.compile(r"[\t -~]*")
# These say who asks, where the request goes or where it ends. `range` could split an echoed secret past redaction.
_RESERVED = re.compile(
    r"authorization|cookie|host|proxy-.*|forwarded|x-forwarded-.*|x-(host|original-ur[il]|rewrite-url)"
    r"|content-length|transfer-encoding|connection|upgrade|expect|te|accept-encoding|range"
)

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda given: str(given).upper())
]
Scalar = str | int | float | bool
Query = Annotated[dict[str, Scalar | list[Scalar]], WithJsonSchema({"type": "object", "additionalProperties": True})]
Json = Annotated[dict[str, Any] | list[Any], WithJsonSchema({"type": "object", "additionalProperties": True})]


def tools(plugins: Mapping[str, PluginManifest], grants: Grants, settings: Settings) -> list[Tool]:
    """No tools, unless some plugin has an API."""
    reachable = {name: Credentials(plugin, grants) for name, plugin in plugins.items() if manifests.domains(plugin)}
    if not reachable:
        return []
    seconds = settings.junior_http_seconds
    appendix = f"The plugins: {', '.join(sorted(reachable))}."

    @builtin(
        "httpRequest", guarded=_may_write, timeout=4 * seconds + _AUTHORIZATION_SECONDS, description_suffix=appendix
    )
    async def http_request(
        run: AgentRun,
        call: ToolCall,
        plugin: str,
        url: str,
        method: Method = "GET",
        query: Query | None = None,
        headers: dict[str, str] | None = None,
        json: Json | None = None,
        text: str | None = None,
        fields: list[str] | None = None,
    ) -> str | Commit:
        """Call a plugin's HTTP API. The credential is added for you. Load the plugin's skill first, if it has one.

        `url` is a path or a whole address. The body is `json` or `text`.
        `fields` keeps only those keys of a JSON answer, such as "items.user.login".
        """
        if not (credentials := reachable.get(plugin.strip().lower())):
            raise ToolError(f"No plugin named {plugin!r} has an API. These do: {', '.join(sorted(reachable))}.")
        roots = domains.roots(credentials.plugin)
        address = domains.resolve(roots, url)
        if query:
            address = address.copy_merge_params(query)
        body, content_type = _body(method, json, text)
        sent = _headers(credentials, headers or {}, content_type)
        bearer, is_write = Bearer(), await _may_write(url, method, query, headers)
        is_https = all(root.scheme == "https" for root in roots)
        async with http_clients.for_credentials(is_https=is_https, timeout_seconds=seconds) as client:
            for _ in range(2):  # a 401 has changed nothing, so it is safe to try again with a new token
                given = await credentials.bearer(run, call, client, roots[0], rejected=bearer.token)
                if isinstance(given, Commit):
                    return given
                if (bearer := given).token:
                    sent["Authorization"] = f"Bearer {bearer.token}"
                request = client.build_request(method, address, headers=sent, content=body)
                answer = await _send(client, request, roots, is_write=is_write)
                if answer.head.status_code != httpx2.codes.UNAUTHORIZED or bearer.static_setting or not bearer.token:
                    break
        if answer.head.is_success:
            return await api_responses.describe(answer, fields or ())
        kind = OutcomeUnknown if is_write and answer.head.is_server_error else ToolError  # as a gateway's timeout is
        raise kind(f"{_advice(answer, bearer)}\n{await api_responses.describe(answer)}".strip())

    return [http_request]


async def _may_write(
    url: str, method: Method, query: Query | None, headers: Mapping[str, str] | None, **_: object
) -> bool:
    """Whether a request may write. On many servers `X-HTTP-Method-Override` or `_method` makes a GET a write."""
    names = [*httpx2.QueryParams(url.partition("?")[2].replace(";", "&")), *(query or {}), *(headers or {})]
    return method not in _READ_METHODS or any("method" in name.lower() for name in names)


def _body(method: Method, value: object, text: str | None) -> tuple[bytes | None, str | None]:
    """The request's body and its media type."""
    if not text and (value is None or (not value and method in _READ_METHODS)):
        return None, None
    if method in _READ_METHODS:
        raise ToolError(f"A {method} request has no body. Use `query`, or another `method`.")
    if text and value:
        raise ToolError("Give `json` or `text`, and not both.")
    body = (text or json.dumps(value, ensure_ascii=False)).encode()
    if len(body) > _MAX_BODY_BYTES:
        raise ToolError(f"The body is over {_MAX_BODY_BYTES >> 20} MiB, so nothing was sent.")
    return body, "text/plain; charset=utf-8" if text else "application/json"


def _headers(credentials: Credentials, given: Mapping[str, str], content_type: str | None) -> httpx2.Headers:
    fixed = credentials.headers()
    taken = {_canonical(name) for name in fixed} - {"accept", "content-type"}
    if refused := [name for name in given if _RESERVED.fullmatch(_canonical(name)) or _canonical(name) in taken]:
        raise ToolError(f"Leave out {', '.join(refused)}: only Junior sets that. Nothing was sent.")
    headers = httpx2.Headers({"Content-Type": content_type} if content_type else {})
    for name, value in [*fixed.items(), *given.items()]:
        if not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            raise ToolError(f"The header {name!r} must have a plain name, and one line of ASCII as its value.")
        headers[name] = value.strip()
    return headers


def _canonical(header: str) -> str:
    """Spell a header name for comparison. Behind CGI, WSGI and Rack, `_` and `-` are the same."""
    return header.lower().replace("_", "-")


async def _send(
    client: httpx2.AsyncClient, request: httpx2.Request, roots: Sequence[httpx2.URL], *, is_write: bool
) -> ApiResponse:
    """Send a request, following a read's redirects within the API. Guardian saw only a write's first address."""
    for _ in range(_MAX_REDIRECTS + 1):
        try:
            answer = await api_responses.fetch(client, request)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            kind = OutcomeUnknown if is_write and not isinstance(error, httpx2.ConnectError) else ToolError
            cause = f"{type(error).__name__}: {error}".strip(": .")
            raise kind(f"The request to {request.url.host} failed ({cause}).") from None
        onward = answer.head.next_request
        if is_write or not (onward and domains.covers(roots, onward.url)):
            return answer
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        request = client.build_request(request.method, onward.url, headers=headers)
    raise ToolError(f"There were more than {_MAX_REDIRECTS} redirects.")


def _advice(answer: ApiResponse, bearer: Bearer) -> str:
    if answer.head.has_redirect_location:
        return "The redirect was not followed. Only a read's is, and only within the plugin's API."
    if answer.head.status_code == httpx2.codes.UNAUTHORIZED and bearer.static_setting:
        return f"The credential was refused. An operator must check {bearer.static_setting}."
    return ""
