"""What the fake GitHub and the fake Sentry share: a table of operations, and a fault for whatever departs from it."""

import contextlib
import json
from dataclasses import dataclass, field

import jsonschema
from aiohttp import web

from junior.testing import loopback

TEXT, NUMBER, TEXTS = {"type": "string"}, {"pattern": "^-?[0-9]+$"}, {"type": "array", "items": {"type": "string"}}


def one_of(words):
    return {"enum": words.split()}


def shape(required="", **properties):
    return {"type": "object", "properties": properties, "required": required.split(), "additionalProperties": False}


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    needs: str
    """A permission or a scope."""
    answer: str
    """The method of the fake that answers."""
    query: dict = field(default_factory=shape)
    body: dict | None = None


class Refusal(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.message, self.headers = status, message, headers


class RestApi:
    """The real servers ignore a parameter that they do not know. These refuse it, and `faults` fails the test."""

    operations = ()
    prefix = ""
    error_key = ""

    @contextlib.contextmanager
    def serving(self):
        self.reset()
        app = web.Application()
        app.add_routes(self.other_routes())
        for operation in self.operations:
            app.router.add_route(operation.method, self.prefix + operation.path, self._handler(operation))
        app.router.add_route("*", "/{rest:.*}", self._handler(None))
        with loopback.serving(app) as self.url:
            yield self

    def reset(self):
        self.faults, self.served = [], []

    def other_routes(self):
        return []

    def _handler(self, operation):
        async def handle(request):
            try:
                if operation is None:
                    raise self.fault(404, f"{request.method} {request.path} is not in the reference")
                self.admit(request, operation)
                self._check(operation.query, dict(request.query))
                answer = getattr(self, operation.answer)(request, await self._body(request, operation))
            except Refusal as refusal:
                said = {self.error_key: refusal.message}
                return web.json_response(said, status=refusal.status, headers=refusal.headers)
            self.served.append(operation)
            return answer if isinstance(answer, web.Response) else web.json_response(answer)

        return handle

    async def _body(self, request, operation):
        raw = await request.read()
        if bool(raw) != bool(operation.body) or (raw and request.content_type != "application/json"):
            raise self.fault(400, f"{request.method} {request.path} has the wrong kind of body")
        return self._check(operation.body, json.loads(raw)) if raw else None

    def _check(self, schema, value):
        for error in jsonschema.Draft202012Validator(schema).iter_errors(value):
            raise self.fault(422, error.message)
        return value

    def fault(self, status, message):
        self.faults.append(message)
        return Refusal(status, message)
