"""Reads and checks the schema files, and gathers them under their titles."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from pydantic.alias_generators import to_snake

from codegen import dialect

Schema = dict[str, Any]
Schemas = dict[str, Schema]
"""Every named schema by its title. References between them read `#/$defs/Title`."""

DEFS = "#/$defs/"


class SchemaError(Exception):
    """A schema file is broken. The message names the file, the place and the cause."""


def load(folder: Path, *, check_examples: bool = True) -> Schemas:
    schemas: Schemas = {}
    places: dict[str, str] = {}
    for path in sorted(folder.rglob("*.json")):
        document = _decode(path)
        if fault := best_match(dialect.SCHEMA_FILE.iter_errors(document)):
            raise SchemaError(f"{path}: at {fault.json_path}: {fault.message}")
        nested = {f"{path}{DEFS}{name}": schema for name, schema in document.pop("$defs", {}).items()}
        for place, schema in {str(path): document, **nested}.items():
            _check_style(place, schema)
            title = schema["title"]
            if title in schemas:
                raise SchemaError(f"{place}: the title {title} is taken by {places[title]}")
            schemas[title], places[title] = link(schema, path), place
    for title, schema in schemas.items():
        _check_tags(places[title], schemas, schema)
    for title, schema in schemas.items():
        for example in schema["examples"] if check_examples else []:
            if fault := best_match(validator(schemas, title).iter_errors(example)):
                raise SchemaError(f"{places[title]}: an example is invalid at {fault.json_path}: {fault.message}")
    return dict(sorted(schemas.items()))


def subfolders(folder: Path) -> dict[str, str]:
    """The name of the subfolder that holds each title."""
    documents = {path: _decode(path) for path in sorted(folder.rglob("*.json"))}
    return {
        schema["title"]: path.parent.name
        for path, document in documents.items()
        for schema in (document, *document.get("$defs", {}).values())
    }


def validator(schemas: Schemas, title: str) -> Validator:
    built: Validator = dialect.Validator({"$ref": DEFS + title, "$defs": schemas}, format_checker=dialect.FORMATS)
    return built


def resolve(schemas: Schemas, schema: Schema) -> Schema:
    return schemas[schema["$ref"].removeprefix(DEFS)] if "$ref" in schema else schema


def members_by_tag(schemas: Schemas, union: Schema) -> dict[str, str]:
    """The reference to each member of a tagged union, by the value of its tag."""
    tag = union["discriminator"]["propertyName"]
    return {resolve(schemas, member)["properties"][tag]["const"]: member["$ref"] for member in union["oneOf"]}


def reachable(schemas: Schemas, root: object, prefix: str) -> set[str]:
    """The titles that `root` leads to, through references that start with `prefix`."""
    titles: set[str] = set()
    while found := set(references(root, prefix)) - titles:
        titles |= found
        root = [schemas[title] for title in found]
    return titles


def references(root: object, prefix: str) -> list[str]:
    return [node["$ref"].removeprefix(prefix) for node in objects(root) if node.get("$ref", "").startswith(prefix)]


def read_yaml(path: Path) -> object:
    try:
        with path.open("rb") as file:
            return yaml.load(file, yaml.CSafeLoader)
    except (OSError, yaml.YAMLError) as error:
        raise SchemaError(f"{path}: {' '.join(str(error).split())}") from None


def link(node: Any, path: Path) -> Any:  # noqa: ANN401
    """Copy `node`, with each reference to a schema file turned into `DEFS` and that schema's title."""
    if isinstance(node, list):
        return [link(item, path) for item in node]
    if not isinstance(node, dict):
        return node
    linked = {key: link(value, path) for key, value in node.items() if key != "$schema"}
    if isinstance(node.get("$ref"), str) and not node["$ref"].startswith("#/components/"):
        linked["$ref"] = DEFS + _title_at(node["$ref"], path)
    return linked


def objects(node: object) -> Iterator[Schema]:
    """Every JSON object within `node`, outermost first."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from objects(item)


def _title_at(reference: str, path: Path) -> str:
    file, _, name = reference.partition(DEFS)
    target = path if file in {"", "#"} else path.parent / file
    try:
        document = _decode(target)
        return str((document["$defs"][name] if name else document)["title"])
    except (OSError, KeyError, TypeError):
        raise SchemaError(f"{path}: the reference {reference} leads to no titled schema") from None


def _decode(path: Path) -> Schema:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise SchemaError(f"{path}: {error}") from None
    if not isinstance(document, dict):
        raise SchemaError(f"{path}: a schema file holds one JSON object")
    return document


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key} is repeated in one object")
    return dict(pairs)


def _check_style(place: str, schema: Schema) -> None:
    for keyword in ("title", "description", "examples"):
        if isinstance(schema, bool) or not schema.get(keyword):
            raise SchemaError(f"{place}: every named schema needs `{keyword}`")
    if "properties" in schema and schema.get("additionalProperties") is not False:
        raise SchemaError(f'{place}: every object needs `"additionalProperties": false`')
    if sql := schema.get("x-sql"):
        indexed = [name for index in sql.get("indexes", []) for name in index["columns"]]
        kept = sql.get("columns", {})
        if unknown := {*sql["primaryKey"], *sql.get("foreignKeys", {}), *indexed, *kept} - schema["properties"].keys():
            raise SchemaError(f"{place}: x-sql names {', '.join(sorted(unknown))}, which is not a property")
        if kept.keys() & sql["primaryKey"]:
            raise SchemaError(f"{place}: a field of the primary key cannot have a column of another name")
        for column, count in Counter(kept.get(name, to_snake(name)) for name in schema["properties"]).items():
            if count > 1:
                raise SchemaError(f"{place}: two fields have the column {column}")
        for name, field in schema["properties"].items():
            if not _has_column_type(field):
                raise SchemaError(f"{place}: the column {name} needs a scalar type, a `$ref`, or an array of either")


def _has_column_type(field: Schema | bool) -> bool:
    match field:
        case {"$ref": _} | {"type": "string" | "integer" | "number" | "boolean"}:
            return True
        case {"type": "array", "items": items}:
            return _has_column_type(items)
        case _:
            return False


def _check_tags(place: str, schemas: Schemas, schema: Schema) -> None:
    if "discriminator" not in schema:
        return
    tag = schema["discriminator"]["propertyName"]
    for member in schema["oneOf"]:
        if "$ref" not in member or "const" not in resolve(schemas, member).get("properties", {}).get(tag, {}):
            raise SchemaError(f"{place}: each member of the union must be a `$ref` to an object with a constant {tag}")
