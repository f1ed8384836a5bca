"""Reads a list a page at a time, by key, so that a late page costs no more than the first."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar

import sqlalchemy as sa

from junior.contract.base import Contract
from junior.store import rows
from junior.store.session import Session

R = TypeVar("R", bound=Contract)

CURSOR = r"^[0-9]{1,17}(\.[A-Za-z0-9_:-]{1,128})?$"
"""A `seq`, or a time in microseconds and the id that breaks its ties."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

Order = Literal["asc", "desc"]


@dataclass(frozen=True)
class Page:
    limit: int = 50
    cursor: str | None = None
    order: Order | None = None


def by_seq(session: Session, kind: type[R], page: Page, conversation_id: str) -> tuple[list[R], str | None]:
    """One Conversation's rows, oldest first unless asked otherwise."""
    table = rows.table(kind)
    after = [int(page.cursor.partition(".")[0])] if page.cursor else None
    statement = table.select().where(table.c.conversation_id == conversation_id)
    found, more = _read(session, kind, statement, [table.c.seq], after, page.order or "asc", page.limit)
    return found, str(vars(found[-1])["seq"]) if more else None


def by_time(
    session: Session, kind: type[R], page: Page, time: sa.Column[Any], *where: sa.ColumnElement[bool]
) -> tuple[list[R], str | None]:
    """Newest first unless asked otherwise."""
    table = rows.table(kind)
    [key] = table.primary_key
    after = None
    if page.cursor:
        microseconds, _, last_id = page.cursor.partition(".")
        after = [_EPOCH + int(microseconds) * _MICROSECOND, last_id]
    found, more = _read(
        session, kind, table.select().where(*where), [time, key], after, page.order or "desc", page.limit
    )
    if not more:
        return found, None
    last = vars(found[-1])
    return found, f"{(last[time.name] - _EPOCH) // _MICROSECOND}.{last[key.name]}"


def _read(
    session: Session,
    kind: type[R],
    statement: sa.Select[Any],
    key: list[sa.ColumnElement[Any]],
    after: list[Any] | None,
    order: Order,
    limit: int,
) -> tuple[list[R], bool]:
    if after:
        mark = sa.tuple_(*(sa.literal(value, column.type) for value, column in zip(after, key, strict=True)))
        statement = statement.where(sa.tuple_(*key) > mark if order == "asc" else sa.tuple_(*key) < mark)
    statement = statement.order_by(*(column.asc() if order == "asc" else column.desc() for column in key))
    found = session.connection.execute(statement.limit(limit + 1)).all()
    return [rows.decode(kind, row) for row in found[:limit]], len(found) > limit
