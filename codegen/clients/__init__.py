"""Writes the types and the methods of both clients, from the OpenAPI document. Start at `render`."""

import graphlib
import json
import textwrap
from pathlib import Path

import jinja2

from codegen.clients import operations, python, typescript
from codegen.openapi import COMPONENTS
from codegen.schemas import Schema, Schemas, reachable, references

_FILES = {
    "python": [Path("clients/python/src/junior_client", name) for name in ("models.py", "operations.py")],
    "typescript": [Path("clients/typescript/src", name) for name in ("models.ts", "operations.ts")],
}


def render(openapi: str, language: str) -> dict[Path, str]:
    document = json.loads(openapi)
    schemas = document["components"]["schemas"] = _with_unions_merged(document["components"]["schemas"])
    methods = list(operations.callable_with_token(document))
    answers = [schema for operation in methods for schema in operation.results]
    received = reachable(schemas, [*answers, {"$ref": f"{COMPONENTS}Problem"}], COMPONENTS)
    # In Python a body's fields are keyword arguments, so the body itself needs no class.
    arguments = [[each.schema for each in operation.parameters + operation.fields] for operation in methods]
    bodies = [operation.body for operation in methods if not operation.fields]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quoted": json.dumps, "wrapped": _wrapped}
    facts = {
        "schemas": schemas,
        "operations": methods,
        "received": received,
        "tags": _tags(schemas),
        "in_python": _in_definition_order(schemas, received | reachable(schemas, [arguments, bodies], COMPONENTS)),
        "py": python,
        "ts": typescript,
    }
    return {path: environment.get_template(f"client_{path.name}.jinja").render(facts) for path in _FILES[language]}


def _with_unions_merged(schemas: Schemas) -> Schemas:
    """Make each union with `x-one-client-type` one object: its first member, with the others' fields as optional."""
    merged = dict(schemas)
    for title, union in schemas.items():
        if "x-one-client-type" not in union:
            continue
        members = [merged.pop(operations.title(member)) for member in union["oneOf"]]
        fields: dict[str, Schema] = {}
        for member in members:
            fields |= {name: field for name, field in member["properties"].items() if name not in fields}
        tag = union["discriminator"]["propertyName"]
        values = [member["properties"][tag]["const"] for member in members]
        fields[tag] = {"type": "string", "enum": values, "x-first": values[0]}
        merged[title] = members[0] | {"title": title, "description": union["description"], "properties": fields}
    return merged


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 100, break_long_words=False, break_on_hyphens=False)


def _tags(schemas: Schemas) -> dict[str, str]:
    """The field that tells each member of a union from the others, by the member's title."""
    return {
        operations.title(member): union["discriminator"]["propertyName"]
        for union in schemas.values()
        if "discriminator" in union
        for member in union["oneOf"]
    }


def _in_definition_order(schemas: Schemas, titles: set[str]) -> dict[str, Schema]:
    """Put each alias after the types that it names. A class's fields are evaluated later, so need no order."""
    needs = {
        name: [] if "properties" in schemas[name] else references(schemas[name], COMPONENTS) for name in sorted(titles)
    }
    return {title: schemas[title] for title in graphlib.TopologicalSorter(needs).static_order()}
