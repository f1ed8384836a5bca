"""What handlers are given: path and query parameters, and what the app provides."""

import re
from typing import Annotated, cast

from litestar.di import NamedDependency
from litestar.params import PathParameter, SkipValidation

from junior.store import access, database, paging
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

Database = NamedDependency[SkipValidation[database.Database]]
Caller = NamedDependency[SkipValidation[access.Caller]]
Page = NamedDependency[SkipValidation[paging.Page]]

ID = r"^[A-Za-z0-9_-]{1,64}\Z"
ConversationId = Annotated[str, PathParameter(name="conversationId", pattern=r"^[A-Za-z0-9_:-]{1,128}\Z")]


def page(request: AnyRequest) -> paging.Page:
    limit = _query(request, "limit", r"[1-9][0-9]?|1[0-9][0-9]|200", "a whole number from 1 to 200")
    cursor = _query(request, "cursor", paging.CURSOR, "the nextCursor of an earlier page")
    order = _query(request, "order", "asc|desc", "asc or desc")
    return paging.Page(int(limit or paging.Page.limit), cursor, cast("paging.Order | None", order))


def _query(request: AnyRequest, name: str, pattern: str, expected: str) -> str | None:
    values: list[str] = request.query_params.getall(name, [])
    if len(values) > 1 or (values and not re.fullmatch(pattern, values[0])):
        raise Refusal("invalid_request", f"{name}: expected {expected}")
    return values[0] if values else None
