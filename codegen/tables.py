"""Writes the SQLModel tables, one for each schema with an `x-sql` keyword."""

import json
from dataclasses import dataclass
from pathlib import Path

import jinja2
from pydantic.alias_generators import to_snake

from codegen.schemas import Schema, Schemas, resolve

_SCALARS = {
    "string": ("str", "sa.Text"),
    "integer": ("int", "sa.BigInteger"),
    "number": ("float", "sa.Double"),
    "boolean": ("bool", "sa.Boolean"),
}


@dataclass(frozen=True)
class Column:
    name: str
    sql_name: str
    annotation: str
    sql_type: str
    required: bool
    foreign_key: str | None


def render(schemas: Schemas) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["snake"] = to_snake
    environment.filters["escaped"] = lambda text: json.dumps(text, ensure_ascii=False)[1:-1]
    environment.globals["column_name"] = column_name
    records = [(record, columns(schemas, record)) for record in schemas.values() if "x-sql" in record]
    return environment.get_template("tables.py.jinja").render(records=records)


def column_name(record: Schema, field: str) -> str:
    """A field's name in SQL. It differs if the field was renamed and kept its column."""
    return str(record["x-sql"].get("columns", {}).get(field, to_snake(field)))


def columns(schemas: Schemas, record: Schema) -> list[Column]:
    foreign_keys = record["x-sql"].get("foreignKeys", {})
    return [
        Column(
            to_snake(name),
            column_name(record, name),
            *_types(schemas, field),
            name in record["required"],
            foreign_keys.get(name),
        )
        for name, field in record["properties"].items()
    ]


def _types(schemas: Schemas, field: Schema) -> tuple[str, str]:
    """A field's Python annotation and its column type."""
    schema = resolve(schemas, field)
    if schema.get("format") == "date-time":
        return "datetime", "columns.Instant"
    if schema.get("type") in _SCALARS:
        return _SCALARS[schema["type"]]
    if schema.get("type") == "array":
        item = resolve(schemas, schema["items"])
        annotation = f"list[contract.{item['title']}]" if "title" in item else f"list[{_types(schemas, item)[0]}]"
    else:
        annotation = f"contract.{schema['title']}"
    return annotation, f"columns.Json({annotation})"
