"""Writes the reference pages: terms, fields and routes."""

import json
import re
from pathlib import Path

import jinja2

from codegen.openapi import component, operations
from codegen.schemas import Schema, Schemas, members_by_tag

_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "above {}",
    "exclusiveMaximum": "below {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "pattern": "matching `{}`",
    "format": "as `{}`",
    "default": "by default `{}`",
}


def render(schemas: Schemas, folder: Path, openapi: str) -> dict[Path, str]:
    """The pages, by path. `folder` holds the schema files, and `openapi` is the published document."""
    files = {path: json.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))}
    sections: dict[str, dict[str, Path]] = {}
    for path, document in files.items():
        for schema in [document, *document.get("$defs", {}).values()]:
            sections.setdefault(path.parent.name, {})[schema["title"]] = path
    terms = [
        schemas[document["title"]]
        for path, document in files.items()
        if path.parent.name == "core" and document.keys() & {"properties", "oneOf", "enum"}
    ]
    api = json.loads(openapi)
    routes = [_route(api, f"{method} {path}", operation) for method, path, operation in operations(api)]
    pages = {
        "terms": {"terms": terms},
        "fields": {"schemas": schemas, "sections": sections},
        "routes": {"operations": routes, "schemes": api["components"]["securitySchemes"]},
    }
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": _cell, "prose": _prose, "link": _link, "shape": _shape, "json": _json}
    environment.filters["choices"] = lambda schema: _choices(schemas, schema)
    return {
        Path(f"docs/reference/{name}.md"): environment.get_template(f"{name}.md.jinja").render(facts)
        for name, facts in pages.items()
    }


def _route(api: Schema, route: str, operation: Schema) -> Schema:
    return operation | {
        "route": route,
        "parameters": [_resolved(api, parameter) for parameter in operation["parameters"]],
        "requestBody": _resolved(api, operation.get("requestBody", {})),
        "responses": {status: _resolved(api, each) for status, each in operation["responses"].items()},
        "security": [name for way in (api | operation)["security"] for name in way],
    }


def _resolved(api: Schema, node: Schema) -> Schema:
    """The component that `node` refers to, with the keys that stand beside the `$ref`."""
    return component(api, node) | node


def _choices(schemas: Schemas, schema: Schema) -> list[str]:
    """The values of an enum, or the tags of a union."""
    return list(members_by_tag(schemas, schema) if "discriminator" in schema else schema.get("enum", []))


def _shape(schema: Schema | bool, page: str = "") -> str:
    """A type and its limits, in words. Named schemas link to their place on `page`."""
    if isinstance(schema, bool):
        return "anything" if schema else "nothing"
    match schema:
        case {"$ref": reference}:
            words = _link(reference.rpartition("/")[2], page)
        case {"const": value}:
            words = f"`{_json(value)}`"
        case {"enum": values}:
            words = " or ".join(f"`{_json(value)}`" for value in values)
        case {"oneOf": members} | {"anyOf": members}:
            words = " or ".join(_shape(member, page) for member in members)
        case {"items": items}:
            words = f"list of ({_shape(items, page)})" if _limits(items) else f"list of {_shape(items, page)}"
        case {"additionalProperties": dict(values)}:
            words = f"map of {_shape(values, page)}"
        case _:
            words = str(schema.get("type", "anything"))
    return ", ".join([words, *_limits(schema)])


def _limits(schema: Schema) -> list[str]:
    limits = [words.format(schema[keyword]) for keyword, words in _LIMITS.items() if keyword in schema]
    return [re.sub(r"^(length at least 1|at least 1 items)$", "not empty", limit) for limit in limits]


def _link(title: str, page: str = "") -> str:
    return f"[{title}]({page}#{title.lower()})"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _prose(text: str) -> str:
    """On one line, with no `<` outside code for Markdown to take as HTML."""
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", " ".join(text.split()))


def _cell(text: str) -> str:
    return _prose(text).replace("|", r"\|")
