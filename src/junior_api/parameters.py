"""The arguments of route handlers: path and query parameters, and the dependencies that `app` provides."""

import re
from collections.abc import Collection
from typing import TypeVar, cast

from litestar.di import NamedDependency
from litestar.params import SkipValidation

from junior import settings
from junior.contract import wire
from junior.contract.base import Contract
from junior.plugins.oauth import connections
from junior.slack.cards import responses
from junior.slack.inbound import commands
from junior.store import access
from junior.store.db import database, paging
from junior.worker import places
from junior_api import bodies
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

C = TypeVar("C", bound=Contract)

Database = NamedDependency[SkipValidation[database.Database]]
Settings = NamedDependency[SkipValidation[settings.Settings]]
Places = NamedDependency[SkipValidation[places.Places]]
Responder = NamedDependency[SkipValidation[responses.Responder]]
Connections = NamedDependency[SkipValidation[connections.Connections]]
Commands = NamedDependency[SkipValidation[commands.Commands]]
Caller = NamedDependency[SkipValidation[access.Caller]]
Page = NamedDependency[SkipValidation[paging.Page]]
ConversationId = NamedDependency[str]


def conversation_id(request: AnyRequest) -> str:
    return _path(request, "conversationId", "[A-Za-z0-9_:-]{1,128}", "1 to 128 letters, digits, `_`, `-` or `:`")


def path_id(request: AnyRequest, name: str) -> str:
    return _path(request, name, "[A-Za-z0-9_-]{1,64}", "an id that Junior gave")


def page(request: AnyRequest) -> paging.Page:
    limit = _query(request, "limit", r"[1-9][0-9]?|1[0-9][0-9]|200", "a whole number from 1 to 200")
    cursor = _query(request, "cursor", paging.CURSOR, "the nextCursor of an earlier page")
    order = _query(request, "order", "asc|desc", "asc or desc")
    return paging.Page(int(limit or paging.Page.limit), cursor, cast("paging.Order | None", order))


def query(request: AnyRequest, shape: type[C], besides: Collection[str] = ()) -> C:
    """Parse the query string. An unknown name is refused, since a misspelt filter would match everything."""
    sent = {name: values for name, values in request.query_params.dict().items() if name not in besides}
    if repeated := [name for name, values in sent.items() if len(values) > 1]:
        raise Refusal("invalid_request", f"{repeated[0]}: expected one value")
    with bodies.explained():
        return wire.parse(shape, {name: value for name, [value] in sent.items()})


def _query(request: AnyRequest, name: str, pattern: str, expected: str) -> str | None:
    values: list[str] = request.query_params.getall(name, [])
    if len(values) > 1 or (values and not re.fullmatch(pattern, values[0])):
        raise Refusal("invalid_request", f"{name}: expected {expected}")
    return values[0] if values else None


def _path(request: AnyRequest, name: str, pattern: str, expected: str) -> str:
    value: str = request.path_params[name]
    if not re.fullmatch(pattern, value):
        raise Refusal("invalid_request", f"{name}: expected {expected}")
    return value
