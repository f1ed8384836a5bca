"""What every request to the fake GitHub goes through: its headers, credentials, parameters, limits and faults."""

import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from aiohttp import web

from junior.testing import gates
from junior.testing.github import app, payloads
from junior.testing.github.app import App, Token
from junior.testing.github.faults import Fault, HangUp, Hold, PrimaryLimit, Refusal, SecondaryLimit, Status, Violation
from junior.testing.github.site import Comment, Issue, Json, Site, User
from junior.testing.github.webhooks import Delivery, Webhooks

Credential = Literal["app", "installation", "user", "none"]
Fields = Mapping[str, type]

_UNDER_WAY_SECONDS = 0.5
"""How long after a limit was announced another request may arrive, since it may have left before."""
_VERSIONS = ("2022-11-28", "2026-03-10")


@dataclass(frozen=True)
class Operation:
    name: str
    """For `script` and `calls`."""
    route: str
    """The method and the path."""
    credential: Credential
    answer: Callable[["Api", "Call"], Json | web.Response]
    query: Sequence[str] = ()
    body: Fields | None = None
    """The fields of its JSON body, if it takes one. The name of a required field ends in `!`."""


@dataclass
class Call:
    name: str
    http: web.Request = field(repr=False)
    path: str
    text: str
    """The request's body."""
    body: Json = field(default_factory=dict, repr=False)
    bearer: str = field(default="", repr=False)
    status: int | None = None
    """None until it is answered."""

    @property
    def query(self) -> Mapping[str, str]:
        return self.http.query


@dataclass(frozen=True)
class _Limit:
    call: Call
    since: float
    until: float
    fault: PrimaryLimit | SecondaryLimit


class Api:
    """The state behind the routes. GitHub ignores a parameter that it does not know, and here that is a violation."""

    def __init__(self, site: Site, webhooks: Webhooks, tokens: dict[str, Token]) -> None:
        self.site, self.webhooks, self.tokens, self.app = site, webhooks, tokens, App()
        self.page_size = 100
        """Lower it to make pages come short."""
        self.down = False
        """While set, every request gets a 503."""
        self.visitor: User | None = site.pat
        """Whose browser opens the OAuth page, and agrees. With None, it is cancelled."""
        self.user_tokens: dict[str, User] = {}
        """Those that OAuth gave out, and that are not revoked."""
        self.codes: dict[str, tuple[User, dict[str, str]]] = {}
        self.manifests: dict[str, Json] = {}
        """Each manifest that was registered, by its code, until that is exchanged."""
        self.calls: list[Call] = []
        self.violations: list[str] = []
        self.script: list[tuple[str, str, Fault]] = []
        self.limits: dict[Credential, _Limit] = {}

    def event(self, subject: Issue | Comment, action: str, **fields: object) -> Delivery | None:
        """The webhook for that change, unless the App would not be told."""
        kind, payload = payloads.event(self.site, self.app, subject, action)
        return Delivery(kind, payload | fields) if kind in self.app.events and payload["installation"]["id"] else None

    async def handle(self, operation: Operation, http: web.Request) -> web.Response:
        self.calls.append(call := Call(operation.name, http, http.path.removeprefix("/api/v3"), await http.text()))
        try:
            response = await self._answer(operation, call)
        except Refusal as refusal:
            response = self._refused(call, refusal)
        call.status = response.status
        return response

    async def _answer(self, operation: Operation, call: Call) -> web.Response:
        if self.down:
            return web.Response(status=503, text="No server is currently available to service your request.")
        self._admit(operation, call)
        self._check_limit(operation.credential, call)
        fault = self._next_fault(call)
        if isinstance(fault, PrimaryLimit | SecondaryLimit):
            now = time.time()
            until = (
                math.ceil(now + fault.seconds) if isinstance(fault, PrimaryLimit) else now + (fault.retry_after or 60)
            )
            self.limits[operation.credential] = limit = _Limit(call, now, until, fault)
            raise _limited(limit)
        response = self._perform(operation, call) if fault is None or fault.stored else None
        match fault:
            case Status():
                return web.Response(status=fault.status, text="<html>Unicorn!</html>", content_type="text/html")
            case HangUp():
                assert call.http.transport
                call.http.transport.abort()
                return web.Response(status=502)
            case Hold():
                await gates.wait_at(fault)
            case None:
                pass
        return self._perform(operation, call) if response is None else response

    def _perform(self, operation: Operation, call: Call) -> web.Response:
        answer = operation.answer(self, call)
        response = answer if isinstance(answer, web.Response) else web.json_response(answer)
        response.headers.update(_quota(4999, time.time() + 3600))
        return response

    def _admit(self, operation: Operation, call: Call) -> None:
        headers = call.http.headers
        if not headers.get("User-Agent"):
            raise Violation(403, "A request needs a User-Agent")
        if headers.get("X-GitHub-Api-Version", _VERSIONS[0]) not in _VERSIONS:
            raise Violation(400, "That version of the API is not supported")
        scheme, _, call.bearer = headers.get("Authorization", "").partition(" ")
        token, has_scheme = self.tokens.get(call.bearer), scheme.lower() in ("bearer", "token")
        match operation.credential:
            case "app":
                app.check_jwt(scheme, call.bearer)
            case "installation" if not (has_scheme and token and time.time() < token.expires_at):
                raise Refusal(401, "Bad credentials")
            case "user" if not (has_scheme and call.bearer in self.user_tokens):
                raise Refusal(401, "Bad credentials")
            case _:
                pass
        if unknown := set(call.query) - set(operation.query):
            raise Violation(422, f"Unknown parameters: {sorted(unknown)}")
        if operation.body is not None:
            call.body = checked(parsed(call.text or "{}"), operation.body)

    def _check_limit(self, credential: Credential, call: Call) -> None:
        limit, now = self.limits.get(credential), time.time()
        if limit and now < limit.until:
            is_retry = (call.name, call.path) == (limit.call.name, limit.call.path)
            if is_retry or now > limit.since + _UNDER_WAY_SECONDS:
                self.violations.append(f"{call.name} came {limit.until - now:.2f} s before the rate limit had passed")
            raise _limited(limit)

    def _next_fault(self, call: Call) -> Fault:
        for index, (name, when, fault) in enumerate(self.script):
            if name == call.name and when in f"{call.path} {json.dumps(call.body, ensure_ascii=False)}":
                del self.script[index]
                return fault
        return None

    def _refused(self, call: Call, refusal: Refusal) -> web.Response:
        if isinstance(refusal, Violation):
            self.violations.append(f"{call.http.method} {call.path}: {refusal.body['message']} {call.text[:200]!a}")
        headers = _quota(4999, time.time() + 3600) | refusal.headers
        return web.json_response(refusal.body | {"status": str(refusal.status)}, status=refusal.status, headers=headers)


def parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        raise Violation(400, "Problems parsing JSON") from None


def checked(value: object, fields: Fields) -> Json:
    """`value`, if it is an object with just those fields."""
    if not isinstance(value, dict):
        raise Violation(422, f"{value!r} is not an object")
    types = {name.rstrip("!"): kind for name, kind in fields.items()}
    if missing := [name for name in fields if name.endswith("!") and name[:-1] not in value]:
        raise Violation(422, f"Invalid request: {missing[0][:-1]!r} wasn't supplied")
    if wrong := [name for name, each in value.items() if type(each) is not types.get(name)]:
        raise Violation(422, f"Invalid request: {wrong[0]!r} is unknown, or of the wrong type")
    return value


def page(api: Api, call: Call, items: Sequence[Any], wrap: Callable[[Sequence[Any]], object] = list) -> web.Response:
    """One page of a list, with links to the others."""
    size, number = page_size(api, call), whole_number(call, "page", 1)
    last = max(math.ceil(len(items) / size), 1)
    others = {"prev": number - 1, "first": 1} if number > 1 else {}
    others |= {"next": number + 1, "last": last} if number < last else {}
    link = ", ".join(f'<{call.http.url.update_query(page=to)}>; rel="{name}"' for name, to in others.items())
    return web.json_response(wrap(items[(number - 1) * size : number * size]), headers={"Link": link} if link else {})


def page_size(api: Api, call: Call) -> int:
    if (size := whole_number(call, "per_page", 30)) > 100:
        raise Violation(422, "per_page is at most 100")
    return min(size, api.page_size)


def whole_number(call: Call, name: str, default: int) -> int:
    text = call.query.get(name, str(default))
    if not text.isdecimal() or not int(text):
        raise Violation(422, f"{name} is not a positive number")
    return int(text)


def _limited(limit: _Limit) -> Refusal:
    if isinstance(limit.fault, PrimaryLimit):
        return Refusal(limit.fault.status, "API rate limit exceeded for installation.", _quota(0, limit.until))
    headers = {"retry-after": str(limit.fault.retry_after)} if limit.fault.retry_after else {}
    return Refusal(limit.fault.status, "You have exceeded a secondary rate limit.", headers)


def _quota(remaining: int, reset: float) -> dict[str, str]:
    values = {"limit": 5000, "remaining": remaining, "used": 5000 - remaining, "reset": int(reset), "resource": "core"}
    return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}
