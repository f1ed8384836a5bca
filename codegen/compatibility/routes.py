"""Compares the routes of two OpenAPI documents."""

import json
from collections.abc import Iterator
from dataclasses import replace

from codegen import openapi
from codegen.compatibility import shapes
from codegen.compatibility.changes import NOBODY, Change, Party
from codegen.compatibility.shapes import Comparison
from codegen.schemas import Schema

_METHODS = (*openapi.METHODS, "options", "head", "trace")


def compare(old: Schema, new: Schema, requests: Comparison, responses: Comparison) -> Iterator[Change]:
    before, after = _operations(old), _operations(new)
    yield from (Change(route, "route added") for route in after.keys() - before.keys())
    for route, was in before.items():
        if route not in after:
            yield replace(requests.removal(route, was, "route removed"), operation_id=was.get("operationId"))
            continue
        now = after[route]
        yield from shapes.deprecation(route, was, now)
        if was.get("operationId") != now.get("operationId"):  # it names the clients' method
            what = f"operationId changed from {was.get('operationId')} to {now.get('operationId')}"
            yield Change(route, what, Party.PROGRAM)
        accepted, accepts = _credentials(old, was), _credentials(new, now)
        if accepted != accepts:
            still_works = all(any(needed <= held for needed in accepts) for held in accepted)
            yield Change(route, "security changed", NOBODY if still_works else Party.REQUEST)
        yield from requests.compare(f"{route} request", _request(old, was), _request(new, now))
        yield from responses.compare(f"{route} response", _responses(old, was), _responses(new, now))


def _operations(document: Schema) -> dict[str, Schema]:
    return {f"{method} {path}": operation for method, path, operation in openapi.operations(document, _METHODS)}


def _credentials(document: Schema, operation: Schema) -> set[frozenset[str]]:
    """Each set of credentials that is enough, by what a caller sends rather than by the scheme's name."""
    schemes = document.get("components", {}).get("securitySchemes", {})
    return {
        frozenset(json.dumps([schemes[name].get(key) for key in ("type", "scheme", "in", "name")]) for name in option)
        for option in operation.get("security", document.get("security")) or [{}]
    }


# A request and a set of responses are each written as one object, so that the rules for fields apply to their parts.


def _request(document: Schema, operation: Schema) -> Schema:
    parts = {}
    for parameter in (openapi.component(document, each) for each in operation["parameters"]):
        name = parameter["name"].lower() if parameter["in"] == "header" else parameter["name"]
        parts[f"{parameter['in']}.{name}"] = parameter
    if "requestBody" in operation:
        parts["body"] = openapi.component(document, operation["requestBody"])
    return _object(parts)


def _responses(document: Schema, operation: Schema) -> Schema:
    statuses = {}
    for status, each in operation.get("responses", {}).items():
        response = openapi.component(document, each)
        headers = response.get("headers", {})
        parts = {f"header.{name.lower()}": openapi.component(document, header) for name, header in headers.items()}
        statuses[str(status)] = _object(parts | ({"body": response} if "content" in response else {}))
    return {"properties": statuses}


def _object(parts: dict[str, Schema]) -> Schema:
    return {
        "properties": {name: _schema(part) for name, part in parts.items()},
        "required": [name for name, part in parts.items() if part.get("required")],
    }


def _schema(part: Schema) -> Schema:
    media = {name: each.get("schema", {}) for name, each in part.get("content", {}).items()}
    schema: Schema = part.get("schema", {"properties": media})
    return schema | {key: part[key] for key in ("x-deprecation", "style", "explode") if key in part}
