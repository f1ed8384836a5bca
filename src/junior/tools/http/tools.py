"""`httpRequest`: the host calls a plugin's API, and adds the credential that the model never sees."""

import asyncio
import contextlib
import dataclasses
import functools
import io
import json
import re
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Annotated, Any, Literal

import httpx2
from pydantic import BeforeValidator, PositiveInt, WithJsonSchema

from junior.agent.calls import execution
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, OutcomeUnknown, Tool, ToolError, builtin
from junior.contract import OutsideRequest, PluginManifest, ToolCall
from junior.documents.excerpts import Excerpt
from junior.plugins import api_responses, domains, manifests, request_headers
from junior.plugins.api_responses import ApiResponse, ReadBody
from junior.plugins.credentials import Bearer, Credentials
from junior.plugins.oauth.grants import Grants
from junior.plugins.writes import answers, branches, effects
from junior.plugins.writes.answers import WatchPullRequest
from junior.sandbox.sandbox import Sandboxes
from junior.security import http_clients
from junior.settings import Settings
from junior.store.conversations import outside_requests
from junior.store.db import Database, Session
from junior.tools import downloads
from junior.tools.http import results

_MAX_BODY_BYTES = 2**20
_MAX_REDIRECTS = 5
_AUTHORIZATION_SECONDS = 60
_NAME, _VALUE = re.compile(r"[A-Za-z0-9_-]+"), re.compile(r"[\t -~]*")

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda given: str(given).upper())
]
Scalar = str | int | float | bool
Query = Annotated[dict[str, Scalar | list[Scalar]], WithJsonSchema({"type": "object", "additionalProperties": True})]
Json = Annotated[dict[str, Any] | list[Any], WithJsonSchema({"type": "object", "additionalProperties": True})]


def tools(
    database: Database,
    plugins: Mapping[str, PluginManifest],
    grants: Grants,
    sandboxes: Sandboxes,
    settings: Settings,
    watch: WatchPullRequest,
) -> list[Tool]:
    """No tools, unless some plugin has an API."""
    reachable = {name: Credentials(plugin, grants) for name, plugin in plugins.items() if manifests.domains(plugin)}
    if not reachable:
        return []
    seconds = settings.junior_http_seconds

    def listing(only: Collection[str] | None) -> str:
        names = [name for name in sorted(reachable) if only is None or name in only]
        return f"The plugins: {', '.join(names)}." if names else ""

    async def risk(run: AgentRun, call: ToolCall, **arguments: Any) -> bool | str:  # noqa: ANN401
        """Judge a request by the gate's rules."""
        asked = {name: value for name, value in arguments.items() if name not in ("fields", "line", "column", "saveTo")}
        try:
            credentials, request = _request(reachable, **asked)
        except ToolError:
            return False  # the call fails in the same way, and sends nothing

        async def get(url: httpx2.URL) -> bytes:
            with contextlib.suppress(*execution.EXPECTED_ERRORS):
                if domains.covers(domains.roots(credentials.plugin), url):
                    found = await _exchange(credentials, httpx2.Request("GET", url), run, call, seconds, is_write=False)
                    return b"" if isinstance(found, Commit) else found[0].body or b""
            return b""

        if not (write := await effects.classify(request, io.BytesIO(request.content))):
            return False
        created = await database.read(outside_requests.created_refs, run.conversation_id, background=True)
        return await branches.reason_for_person(write, get, created) or True

    def target(plugin: str, url: str, **_: object) -> tuple[str | None, str | None, None]:
        if not (credentials := reachable.get(plugin.strip().lower())):
            return None, None, None
        try:
            host = domains.resolve(domains.roots(credentials.plugin), url).netloc.decode()
        except ToolError:
            host = None
        return credentials.plugin.name, host, None

    # Each stage has a limit of its own, but for restoring the workspace.
    @builtin(
        "httpRequest",
        guarded=risk,
        target=target,
        ordered=downloads.is_saving,
        timeout=settings.junior_turn_seconds,
        listing=listing,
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
        line: PositiveInt = 1,
        column: PositiveInt = 1,
        saveTo: str | None = None,  # noqa: N803
    ) -> Excerpt | Commit:
        """Call a plugin's HTTP API. The credential is added for you. Load the plugin's skill first, if it has one.

        `url` is a path or a whole address. The body is `json` or `text`.
        `fields` keeps only those keys of a JSON answer, such as "items.user.login". A document comes as text.
        `line` reads on in a long answer. `saveTo` is a path in /workspace: the answer is written there, and not shown.
        """
        credentials, request = _request(reachable, plugin, url, method, query, headers, json, text)
        write = await effects.classify(request, io.BytesIO(request.content))
        if write and max(line, column) > 1:
            raise ToolError("Nothing was sent: to read on with `line` would repeat a write.")
        if saveTo and fields:
            raise ToolError("Nothing was sent: `saveTo` keeps the whole answer, so leave out `fields`.")
        if saveTo:
            await downloads.require_savable(sandboxes.of(run), saveTo)
        limit = seconds * downloads.SAVING_TIME_FACTOR if saveTo else seconds
        with downloads.spooling(settings) as spool:
            read = functools.partial(results.receive, spool)
            if isinstance(
                sent := await _exchange(credentials, request, run, call, limit, read, is_write=bool(write)), Commit
            ):
                return sent
            answer, bearer = sent
            if not answer.head.is_success:
                kind = OutcomeUnknown if write and not answers.is_conclusive(answer.head.status_code) else ToolError
                raise kind(f"{_advice(answer, bearer)}\n{await api_responses.describe(answer)}".strip())
            if saveTo:
                body = await results.save(sandboxes.of(run), spool, saveTo)
            else:
                body = await results.read(answer, spool, settings, fields or [], line, column)
        shown = dataclasses.replace(body, text=f"{api_responses.describe_head(answer.head)}\n\n{body.text}".strip())
        if not write:
            return shown

        def record(session: Session) -> Excerpt:
            asked = OutsideRequest(host=request.url.netloc.decode(), summary=write.summary, status="unknown")
            added = outside_requests.add(session, run, call.call_id, asked)
            note = answers.record(session, run, added, write, answer.head.status_code, answer.body or b"", watch)
            return dataclasses.replace(shown, text=f"[{note}]\n{shown.text}") if note else shown

        return Commit(record)

    return [http_request]


def _request(
    reachable: Mapping[str, Credentials],
    plugin: str,
    url: str,
    method: Method,
    query: Query | None,
    headers: Mapping[str, str] | None,
    json: object,
    text: str | None,
) -> tuple[Credentials, httpx2.Request]:
    """The request that the model asks for, with no token yet. Raises `ToolError`."""
    if not (credentials := reachable.get(plugin.strip().lower())):
        raise ToolError(f"No plugin named {plugin!r} has an API. These do: {', '.join(sorted(reachable))}.")
    address = domains.resolve(domains.roots(credentials.plugin), url)
    if query:
        address = address.copy_merge_params(query)
    body, content_type = _body(method, json, text)
    sent = _headers(credentials, headers or {}, content_type)
    return credentials, httpx2.Request(method, address, headers=sent, content=body)


async def _exchange(
    credentials: Credentials,
    asked: httpx2.Request,
    run: AgentRun,
    call: ToolCall,
    seconds: float,
    read: ReadBody = api_responses.read_body,
    *,
    is_write: bool,
) -> tuple[ApiResponse, Bearer] | Commit:
    """Send a request with the Actor's token, or pause for a sign-in."""
    roots, bearer = domains.roots(credentials.plugin), Bearer()
    headers = httpx2.Headers(credentials.headers())
    headers.update(asked.headers)
    is_https = all(root.scheme == "https" for root in roots)
    async with (
        _time_limit(4 * seconds + _AUTHORIZATION_SECONDS, is_write=is_write),
        http_clients.for_credentials(is_https=is_https, timeout_seconds=seconds) as client,
    ):
        for _ in range(2):  # a 401 has changed nothing, so it is safe to try again with a new token
            given = await credentials.bearer(run, call, client, roots[0], rejected=bearer.token)
            if isinstance(given, Commit):
                return given
            if (bearer := given).token:
                headers["Authorization"] = f"Bearer {bearer.token}"
            request = client.build_request(asked.method, asked.url, headers=headers, content=asked.content or None)
            answer = await _send(client, request, roots, read, is_write=is_write)
            if answer.head.status_code != httpx2.codes.UNAUTHORIZED or bearer.static_setting or not bearer.token:
                break
    return answer, bearer


@contextlib.asynccontextmanager
async def _time_limit(seconds: float, *, is_write: bool) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise (OutcomeUnknown if is_write else ToolError)(f"The call timed out after {seconds:g} seconds.") from None


def _body(method: Method, value: object, text: str | None) -> tuple[bytes | None, str | None]:
    """The request's body and its media type."""
    if not text and (value is None or (not value and method in effects.READ_METHODS)):
        return None, None
    if method in effects.READ_METHODS:
        raise ToolError(f"A {method} request has no body. Use `query`, or another `method`.")
    if text and value:
        raise ToolError("Give `json` or `text`, and not both.")
    body = (text or json.dumps(value, ensure_ascii=False)).encode()
    if len(body) > _MAX_BODY_BYTES:
        raise ToolError(f"The body is over {_MAX_BODY_BYTES >> 20} MiB, so nothing was sent.")
    return body, "text/plain; charset=utf-8" if text else "application/json"


def _headers(credentials: Credentials, given: Mapping[str, str], content_type: str | None) -> httpx2.Headers:
    fixed = credentials.headers()
    taken = {request_headers.canonical(name) for name in fixed} - {"accept", "content-type"}
    if refused := [
        name for name in given if request_headers.is_reserved(name) or request_headers.canonical(name) in taken
    ]:
        raise ToolError(f"Leave out {', '.join(refused)}: only Junior sets that. Nothing was sent.")
    headers = httpx2.Headers({"Content-Type": content_type} if content_type else {})
    for name, value in [*fixed.items(), *given.items()]:
        if not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            raise ToolError(f"The header {name!r} must have a plain name, and one line of ASCII as its value.")
        headers[name] = value.strip()
    return headers


async def _send(
    client: httpx2.AsyncClient, request: httpx2.Request, roots: Sequence[httpx2.URL], read: ReadBody, *, is_write: bool
) -> ApiResponse:
    """Send a request, following a read's redirects within the API. Guardian saw only a write's first address."""
    for _ in range(_MAX_REDIRECTS + 1):
        try:
            answer = await api_responses.fetch(client, request, read)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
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
