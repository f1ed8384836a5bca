"""The column types that differ between SQLite and PostgreSQL. Migrations import them by this path."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from junior.contract import wire


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a stored value that breaks its schema, until `rows` can say which row holds it."""

    cause: str


class Instant(sa.TypeDecorator[Any]):
    """A UTC time. SQLite holds it as text of one width, which sorts as the times do."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return dialect.type_descriptor(sa.Text() if dialect.name == "sqlite" else sa.DateTime(timezone=True))

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | str | None:
        if value is None or dialect.name != "sqlite":
            return value
        return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")

    def process_result_value(self, value: object, dialect: sa.Dialect) -> object:
        try:
            return datetime.fromisoformat(value) if isinstance(value, str) else value
        except ValueError:
            return Unreadable("not a time")


class Json(sa.TypeDecorator[Any]):
    """JSON text, checked against one generated type on the way in and out."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:  # noqa: ANN401
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: object, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        adapter = wire.adapter(self.shape)
        return adapter.dump_json(adapter.validate_python(value), exclude_none=True).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> object:
        try:
            return None if value is None else wire.loads(self.shape, value)
        except ValidationError as error:
            return Unreadable(wire.explain(error))
        except (ValueError, RecursionError):
            return Unreadable("not JSON")
