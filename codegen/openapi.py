"""Writes the OpenAPI document as one self-contained file."""

import copy
import json
from collections.abc import Container, Iterator
from pathlib import Path

from jsonschema.exceptions import best_match

from codegen import dialect
from codegen.schemas import DEFS, Schema, SchemaError, Schemas, link, members_by_tag, objects, reachable, read_yaml

COMPONENTS = "#/components/schemas/"
METHODS = ("get", "post", "put", "patch", "delete")


def read(path: Path) -> Schema:
    document = link(read_yaml(path), path)
    if not isinstance(document, dict):
        raise SchemaError(f"{path}: an OpenAPI document is a mapping")
    for node in objects(document):
        if fault := best_match(dialect.DEPRECATION.iter_errors(node)):
            raise SchemaError(f"{path}: in a deprecation: {fault.message}")
    return document


def render(schemas: Schemas, path: Path) -> str:
    document = read(path)
    requested = reachable(schemas, [node["requestBody"] for node in objects(document) if "requestBody" in node], DEFS)
    components = {title: copy.deepcopy(schemas[title]) for title in sorted(reachable(schemas, document, DEFS))}
    for title, schema in components.items():
        if "properties" in schema and title not in requested:
            del schema["additionalProperties"]  # a reader must put up with fields that a later release adds
        if "discriminator" in schema:
            schema["discriminator"]["mapping"] = members_by_tag(schemas, schema)
    document.setdefault("components", {})["schemas"] = components
    return json.dumps(document, indent=2, ensure_ascii=False).replace(DEFS, COMPONENTS) + "\n"


def component(document: Schema, node: Schema) -> Schema:
    """What `node` refers to among the document's components, or else `node` itself."""
    if "$ref" not in node:
        return node
    kind, name = node["$ref"].removeprefix("#/components/").split("/")
    return component(document, document["components"][kind][name])


def operations(document: Schema, methods: Container[str] = METHODS) -> Iterator[tuple[str, str, Schema]]:
    """Each operation after its HTTP method and its path, with the path's parameters before its own."""
    for path, item in document.get("paths", {}).items():
        for method in (key for key in item if key in methods):
            parameters = [*item.get("parameters", []), *item[method].get("parameters", [])]
            yield method.upper(), path, item[method] | {"parameters": parameters}
