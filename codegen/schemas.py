"""Reads and checks the schema files, and gathers them under their titles."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema
from jsonschema import Draft202012Validator

Schema = dict[str, Any]
Schemas = dict[str, Schema]
"""Every named schema by its title. References between them read `#/$defs/Title`."""

DEFS = "#/$defs/"


class SchemaError(Exception):
    """A schema file is broken. The message names the file, the place and the cause."""


def load(folder: Path) -> Schemas:
    schemas: Schemas = {}
    places: dict[str, str] = {}
    for path in sorted(folder.rglob("*.json")):
        document = _read(path)
        nested = {f"{path}{DEFS}{name}": schema for name, schema in document.pop("$defs", {}).items()}
        for place, schema in {str(path): document, **nested}.items():
            _check_style(place, schema)
            title = schema["title"]
            if title in schemas:
                raise SchemaError(f"{place}: the title {title} is taken by {places[title]}")
            schemas[title], places[title] = link(schema, path, DEFS), place
    for title, schema in schemas.items():
        for example in schema["examples"]:
            if fault := jsonschema.exceptions.best_match(validator(schemas, title).iter_errors(example)):
                raise SchemaError(f"{places[title]}: an example is invalid at {fault.json_path}: {fault.message}")
    return dict(sorted(schemas.items()))


def validator(schemas: Schemas, title: str) -> Draft202012Validator:
    root = {"$ref": DEFS + title, "$defs": schemas}
    return Draft202012Validator(root, format_checker=Draft202012Validator.FORMAT_CHECKER)


def resolve(schemas: Schemas, schema: Schema) -> Schema:
    return schemas[schema["$ref"].removeprefix(DEFS)] if "$ref" in schema else schema


def link(node: Any, path: Path, prefix: str) -> Any:  # noqa: ANN401
    """Copy `node`, with each reference to a schema file turned into `prefix` and that schema's title."""
    if isinstance(node, list):
        return [link(item, path, prefix) for item in node]
    if not isinstance(node, dict):
        return node
    linked = {key: link(value, path, prefix) for key, value in node.items() if key != "$schema"}
    if "$ref" in node and not node["$ref"].startswith("#/components/"):
        linked["$ref"] = prefix + _title_at(node["$ref"], path)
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
        document = json.loads(target.read_bytes())
        return str((document["$defs"][name] if name else document)["title"])
    except (OSError, KeyError):
        raise SchemaError(f"{path}: the reference {reference} leads to no titled schema") from None
    except ValueError as error:
        raise SchemaError(f"{target}: {error}") from None


def _read(path: Path) -> Schema:
    try:
        document: Schema = json.loads(path.read_bytes())
        Draft202012Validator.check_schema(document)
    except ValueError as error:
        raise SchemaError(f"{path}: {error}") from None
    except jsonschema.SchemaError as error:
        raise SchemaError(f"{path}: at {error.json_path}: {error.message}") from None
    return document


def _check_style(place: str, schema: Schema) -> None:
    for keyword in ("title", "description", "examples"):
        if not schema.get(keyword):
            raise SchemaError(f"{place}: every named schema needs `{keyword}`")
    if "properties" in schema and schema.get("additionalProperties") is not False:
        raise SchemaError(f'{place}: every object needs `"additionalProperties": false`')
