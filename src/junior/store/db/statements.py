"""Runs statements. On SQLite, a `Prepared` one skips SQLAlchemy's execution, which costs more than the query."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from junior.store.db.session import Session

Values = Sequence[Any]
"""One row of a result."""

_Conversions = list[tuple[int, Callable[[Any], Any]]]
"""The places in a row whose values a column type converts and checks, each with its function."""


class Prepared:
    """A statement that is run often. Its text must not depend on its values, as that of an `IN` list does."""

    def __init__(self, statement: sa.Select[Any] | sa.Insert | sa.Update | sa.Delete | sa.TextClause) -> None:
        self.statement = statement
        self.compiled: dict[tuple[str, ...], _Compiled] = {}
        """Keyed by the names of the bound values, which decide the columns that are written."""


Statement = Prepared | sa.Executable


def run(session: Session, statement: Statement, values: Mapping[str, object]) -> Sequence[Values]:
    """Run a statement and return its rows, if any. `Prepared` changes no value, row or error."""
    connection = session.connection
    if isinstance(statement, Prepared):
        if connection.dialect.name == "sqlite" and not connection.dispatch.before_cursor_execute:  # nobody traces
            if (names := tuple(values)) not in statement.compiled:
                statement.compiled[names] = _Compiled(statement, connection.dialect, names)
            return statement.compiled[names].run(connection, values)
        statement = statement.statement
    result = connection.execute(statement, values)
    return result.all() if result.returns_rows else []


def scalar(session: Session, statement: Statement, values: Mapping[str, object]) -> Any:  # noqa: ANN401
    """The one value of a statement that always gives one."""
    [[value]] = run(session, statement, values)
    return value


class _Compiled:
    def __init__(self, prepared: Prepared, dialect: sa.Dialect, names: Sequence[str]) -> None:
        compiled = prepared.statement.compile(dialect=dialect, column_keys=names)
        assert isinstance(compiled, SQLCompiler)
        self._text = compiled.string
        self._names = compiled.positiontup or []
        binds = [compiled.binds[name] for name in self._names]
        self._constants = {name: bind.value for name, bind in zip(self._names, binds, strict=True) if not bind.required}
        bound = (bind.type.dialect_impl(dialect) for bind in binds)
        selected = (column.type.dialect_impl(dialect) for column in getattr(prepared.statement, "exported_columns", ()))
        self._to_database = _conversions([kind.bind_processor(dialect) for kind in bound])
        self._from_database = _conversions([kind.result_processor(dialect, None) for kind in selected])

    def run(self, connection: sa.Connection, values: Mapping[str, object]) -> list[Values]:
        if not connection.in_transaction():
            connection.begin()  # or SQLAlchemy would see nothing to commit
        driver = connection.connection.dbapi_connection
        assert isinstance(driver, sqlite3.Connection)
        values = {**self._constants, **values}
        parameters = _converted([values[name] for name in self._names], self._to_database)
        try:
            found = driver.execute(self._text, parameters).fetchall()
        except sqlite3.Error as error:
            raise sa.exc.DBAPIError.instance(self._text, None, error, sqlite3.Error) from error
        return [_converted(list(row), self._from_database) for row in found]


def _conversions(functions: Sequence[Callable[[Any], Any] | None]) -> _Conversions:
    return [(place, function) for place, function in enumerate(functions) if function]


def _converted(row: list[Any], conversions: _Conversions) -> Values:
    for place, convert in conversions:
        if row[place] is not None:
            row[place] = convert(row[place])
    return row
