"""Moves records in and out of their tables, checking each against its schema."""

import functools
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import ValidationError
from sqlalchemy.dialects import postgresql, sqlite

from junior.contract import wire
from junior.contract.base import Contract
from junior.store import tables
from junior.store.columns import Unreadable
from junior.store.session import Session

R = TypeVar("R", bound=Contract)


class BadRecord(Exception):
    """A stored row breaks its schema. The message names the row, and quotes none of its content."""


def table(kind: type[Contract]) -> sa.Table:
    return tables.OF_RECORD[kind]


def insert(session: Session, record: R) -> R:
    session.connection.execute(_insert(type(record)), vars(record))
    session.inserted.append(record)
    return record


def insert_if_new(session: Session, record: Contract) -> bool:
    """Insert, unless a row has the same key or unique value. Safe against another transaction that does the same."""
    statement = _insert_if_new(type(record), session.connection.dialect.name)
    is_new = session.connection.execute(statement, vars(record)).first() is not None
    if is_new:
        session.inserted.append(record)
    return is_new


def get(session: Session, kind: type[R], *key: object) -> R | None:
    names = [f"key_{column.name}" for column in table(kind).primary_key]
    return first(session, kind, _select(kind), **dict(zip(names, key, strict=True)))


def find(session: Session, kind: type[R], /, **values: object) -> R | None:
    """A row by the columns of a unique index."""
    return first(session, kind, table(kind).select().filter_by(**values))


def select(session: Session, kind: type[R], statement: sa.Executable, /, **parameters: object) -> list[R]:
    """Run a statement that gives whole rows of `kind`'s table."""
    return [decode(kind, row) for row in session.connection.execute(statement, parameters).all()]


def sift(session: Session, kind: type[R], statement: sa.Executable, /, **values: object) -> tuple[list[R], list[str]]:
    """`select`, for rows of which one must not fail the others. The bad ones are named, for the caller to report."""
    good, bad = [], []
    for row in session.connection.execute(statement, values).all():
        try:
            good.append(decode(kind, row))
        except BadRecord as error:
            bad.append(str(error))
    return good, bad


def first(session: Session, kind: type[R], statement: sa.Executable, /, **parameters: object) -> R | None:
    row = session.connection.execute(statement, parameters).first()
    return None if row is None else decode(kind, row)


def update(session: Session, record: R, /, **changes: object) -> R:
    return save(session, record, changed(record, **changes))


def changed(record: R, /, **changes: object) -> R:
    """A checked copy of `record`. Nothing is written."""
    return type(record)(**{**vars(record), **changes})


def save(session: Session, old: R, new: R) -> R:
    """Write only the fields that differ, so that what another writer recorded in the others stays."""
    if values := {name: value for name, value in vars(new).items() if value != getattr(old, name)}:
        session.connection.execute(_update(type(old)), values | _key(old))
    return new


def delete(session: Session, record: Contract) -> None:
    session.connection.execute(_delete(type(record)), _key(record))


def decode(kind: type[R], row: sa.Row[Any]) -> R:
    fields = dict(zip(_names(kind), row, strict=False))
    try:
        return kind(**fields)
    except ValidationError as error:
        unreadable = [f"{name}: {value.cause}" for name, value in fields.items() if isinstance(value, Unreadable)]
        key = ", ".join(f"{column.name}={fields[column.name]}" for column in table(kind).primary_key)
        cause = "; ".join(unreadable) or wire.explain(error)
        raise BadRecord(f"Bad row in {table(kind).name} ({key}): {cause}") from None


def _key(record: Contract) -> dict[str, object]:
    return {f"key_{column.name}": getattr(record, column.name) for column in table(type(record)).primary_key}


def _is_key(kind: type[Contract]) -> list[sa.ColumnElement[bool]]:
    return [column == sa.bindparam(f"key_{column.name}") for column in table(kind).primary_key]


# Building a statement costs more than running it, so each is built once.


@functools.cache
def _names(kind: type[Contract]) -> list[str]:
    return table(kind).columns.keys()


@functools.cache
def _select(kind: type[Contract]) -> sa.Executable:
    return table(kind).select().where(*_is_key(kind))


@functools.cache
def _insert(kind: type[Contract]) -> sa.Executable:
    return table(kind).insert()


@functools.cache
def _insert_if_new(kind: type[Contract], dialect: str) -> sa.Executable:
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(table(kind))
    return insert.on_conflict_do_nothing().returning(*table(kind).primary_key)


@functools.cache
def _update(kind: type[Contract]) -> sa.Executable:
    return table(kind).update().where(*_is_key(kind))


@functools.cache
def _delete(kind: type[Contract]) -> sa.Executable:
    return table(kind).delete().where(*_is_key(kind))
