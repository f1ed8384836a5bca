"""Spells names and types in TypeScript, for the client's templates."""

import json
import re

from pydantic.alias_generators import to_camel, to_snake

from codegen.clients.operations import Operation, title
from codegen.schemas import Schema, Schemas

_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def name(wire: str) -> str:
    return to_camel(to_snake(wire).replace(".", "_"))


def key(wire: str) -> str:
    return wire if wire.isidentifier() else json.dumps(wire)


def annotation(schemas: Schemas, schema: Schema | bool, *, received: bool = False, prefix: str = "") -> str:
    """A schema's type. One that is `received` from the server also allows values that a later release adds."""

    def inner(part: Schema | bool) -> str:
        return annotation(schemas, part, received=received, prefix=prefix)

    if isinstance(schema, bool):
        return "unknown"
    later = f" | {prefix}Unrecognized" if received else ""
    match schema:
        case {"$ref": _}:
            return prefix + title(schema) + (later if "enum" in schemas[title(schema)] else "")
        case {"const": value}:
            return inner({"enum": [value]})
        case {"enum": values}:
            return " | ".join(map(json.dumps, values)) + (later if isinstance(values[0], str) else "")
        case {"oneOf": members} | {"anyOf": members}:
            return " | ".join(dict.fromkeys(map(inner, members)))
        case {"type": [*kinds]}:
            return inner({"anyOf": [schema | {"type": kind} for kind in kinds]})
        case {"type": "array"}:
            return f"Array<{inner(schema.get('items', True))}>"
        case {"type": "object"}:
            return f"Record<string, {inner(schema.get('additionalProperties', True))}>"
        case {"type": str(kind)}:
            return _SCALARS[kind]
        case _:
            return "unknown"


def result(schemas: Schemas, operation: Operation) -> str:
    if not operation.results:
        return {"text": "string", "bytes": "Blob", "nothing": "void"}[operation.response_kind]
    members = annotation(schemas, {"anyOf": operation.results}, received=True, prefix="models.")
    return f"{members} | undefined" if operation.may_be_empty else members


def path(operation: Operation) -> str:
    return "`" + re.sub(r"\{(.+?)\}", lambda found: f"${{segment({name(found[1])})}}", operation.path) + "`"


def comment(lines: list[str], indent: str = "") -> str:
    lines = [line.replace("*/", "*\\/") for line in lines]
    if len(lines) == 1:
        return f"/** {lines[0]} */"
    return f"\n{indent} ".join(["/**", *(f"* {line}" for line in lines), "*/"])
