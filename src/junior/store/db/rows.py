"""Reads and writes records, checking each against its schema. Conditions name columns through `tables`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import ValidationError, create_model
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import QueryableAttribute
from sqlmodel import SQLModel

from junior.contract import wire
from junior.contract.base import Contract
from junior.store import tables
from junior.store.columns import Unreadable
from junior.store.db import statements
from junior.store.db.session import Session
from junior.store.db.statements import Prepared, Statement, Values

R = TypeVar("R", bound=Contract)
T = TypeVar("T")

_MAX_LISTED_IDS = 500

Condition = sa.ColumnExpressionArgument[bool]
Column = sa.SQLColumnExpression
Ordering = Sequence[Column[object]]


class BadRecord(Exception):
    """A stored row breaks its schema. The message names the row, and quotes none of its content."""


def table(kind: type[Contract]) -> sa.Table:
    return tables.OF_RECORD[kind]


def insert(session: Session, record: R) -> R:
    statements.run(session, _insert(type(record)), vars(record))
    return record


def insert_if_new(session: Session, record: Contract) -> bool:
    """Insert, unless a row has the same key or unique value. Safe against another transaction that does the same."""
    statement = _insert_if_new(type(record), session.connection.dialect.name)
    return bool(statements.run(session, statement, vars(record)))


def get(session: Session, kind: type[R], *key: object) -> R | None:
    return first(session, kind, _select(kind), **dict(zip(_key_names(kind), key, strict=True)))


def find(session: Session, kind: type[R], *conditions: Condition, order_by: Ordering = ()) -> R | None:
    """The first record that meets the conditions."""
    return first(session, kind, table(kind).select().where(*conditions).order_by(*order_by).limit(1))


def where(
    session: Session, kind: type[R], *conditions: Condition, order_by: Ordering = (), limit: int | None = None
) -> list[R]:
    return select(session, kind, table(kind).select().where(*conditions).order_by(*order_by).limit(limit))


def scalars(
    session: Session, column: Column[T], *conditions: Condition, order_by: Ordering = (), limit: int | None = None
) -> list[T]:
    """One column's values, unchecked, so that a bad row fails nothing."""
    return list(session.connection.scalars(sa.select(column).where(*conditions).order_by(*order_by).limit(limit)))


def count(session: Session, *conditions: Condition) -> int:
    return session.connection.scalar(sa.select(sa.func.count()).where(*conditions)) or 0


def exists(session: Session, *conditions: Condition) -> bool:
    return bool(session.connection.scalar(sa.select(sa.exists().where(*conditions))))


def roughly_in(column: Column[str], ids: Sequence[str]) -> sa.ColumnElement[bool]:
    """Matches those ids or, if they are many, every row, since a database takes only so many parameters."""
    return column.in_(ids) if len(ids) <= _MAX_LISTED_IDS else sa.true()


def update_where(session: Session, values: Mapping[QueryableAttribute[object], object], *conditions: Condition) -> int:
    """Set columns of one table without reading its rows. Returns the number of rows."""
    [row_class] = {column.class_ for column in values}
    return session.connection.execute(sa.update(row_class).where(*conditions).values(dict(values))).rowcount


def delete_where(session: Session, row_class: type[SQLModel], *conditions: Condition) -> int:
    return session.connection.execute(sa.delete(row_class).where(*conditions)).rowcount


def select(session: Session, kind: type[R], statement: Statement, /, **parameters: object) -> list[R]:
    """Run a statement that gives whole rows of `kind`'s table."""
    return [decode(kind, row) for row in statements.run(session, statement, parameters)]


def select_valid(
    session: Session, kind: type[R], statement: Statement, /, **values: object
) -> tuple[list[R], list[str]]:
    """Like `select`, but a bad row fails no other. Returns the valid records, and a message for each bad row."""
    good, bad = [], []
    for row in statements.run(session, statement, values):
        try:
            good.append(decode(kind, row))
        except BadRecord as error:
            bad.append(str(error))
    return good, bad


def first(session: Session, kind: type[R], statement: Statement, /, **parameters: object) -> R | None:
    found = statements.run(session, statement, parameters)
    return decode(kind, found[0]) if found else None


def _change_and_save(session: Session, record: R, /, **changes: object) -> R:
    return save(session, record, changed(record, **changes))


update: tables.Update = _change_and_save
"""Write changes to a record's fields, and return the new record."""


def changed(record: R, /, **changes: object) -> R:
    """A copy of `record` with those changes, checked against its schema. Nothing is written."""
    return record.model_copy(update=vars(_partial_type(type(record), tuple(changes))(**changes)))


def convert(record: Contract, kind: type[R], /, **fields: object) -> R:
    """Make a `kind` from the record's fields of the same names. `fields` adds to those, or replaces them."""
    return kind(**{name: value for name, value in vars(record).items() if name in kind.model_fields} | fields)


def save(session: Session, old: R, new: R) -> R:
    """Write only the fields that differ, so that what another writer recorded in the others stays."""
    if values := differences(old, new):
        statements.run(session, _update(type(old)), values | _key(old))
    return new


def differences(old: R, new: R) -> dict[str, object]:
    was = vars(old)
    return {name: value for name, value in vars(new).items() if value is not was[name] and value != was[name]}


def delete(session: Session, record: Contract) -> None:
    statements.run(session, _delete(type(record)), _key(record))


def decode(kind: type[R], row: Values) -> R:
    """Check a row and make its record. Columns after the table's own are ignored. Raises `BadRecord`."""
    fields = dict(zip(_names(kind), row, strict=False))
    try:
        return kind(**fields)
    except ValidationError as error:
        unreadable = [f"{name}: {value.cause}" for name, value in fields.items() if isinstance(value, Unreadable)]
        key = ", ".join(f"{column.name}={fields[column.name]}" for column in table(kind).primary_key)
        cause = "; ".join(unreadable) or wire.explain(error)
        raise BadRecord(f"Bad row in {table(kind).name} ({key}): {cause}") from None


def _key(record: Contract) -> dict[str, object]:
    return {key: getattr(record, name) for key, name in _key_names(type(record)).items()}


def _is_key(kind: type[Contract]) -> list[sa.ColumnElement[bool]]:
    return [column == sa.bindparam(f"key_{column.name}") for column in table(kind).primary_key]


@functools.cache
def _partial_type(kind: type[Contract], names: tuple[str, ...]) -> type[Contract]:
    """`kind` with only those fields. The others have been checked, and no rule of a type spans two."""
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in kind.model_fields.items() if name in names
    }
    return create_model(kind.__name__, __base__=Contract, __config__=kind.model_config, **fields)


# Building a statement costs more than running it, so each is built once.


@functools.cache
def _names(kind: type[Contract]) -> list[str]:
    return table(kind).columns.keys()


@functools.cache
def _key_names(kind: type[Contract]) -> dict[str, str]:
    return {f"key_{column.name}": column.name for column in table(kind).primary_key}


@functools.cache
def _select(kind: type[Contract]) -> Prepared:
    return Prepared(table(kind).select().where(*_is_key(kind)))


@functools.cache
def _insert(kind: type[Contract]) -> Prepared:
    return Prepared(table(kind).insert())


@functools.cache
def _insert_if_new(kind: type[Contract], dialect: str) -> Prepared:
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(table(kind))
    return Prepared(insert.on_conflict_do_nothing().returning(*table(kind).primary_key))


@functools.cache
def _update(kind: type[Contract]) -> Prepared:
    return Prepared(table(kind).update().where(*_is_key(kind)))


@functools.cache
def _delete(kind: type[Contract]) -> Prepared:
    return Prepared(table(kind).delete().where(*_is_key(kind)))
