"""Reads the OpenAPI document's operations, in the terms that both clients' templates use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from codegen import openapi
from codegen.schemas import Schema, SchemaError

ResponseKind = Literal["json", "events", "text", "bytes", "nothing"]

_JSON = "application/json"


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    """`path`, `query`, `header` or `body`."""
    required: bool
    schema: Schema


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    description: str
    parameters: list[Parameter]
    body: Schema | None
    """The schema of a JSON body."""
    body_required: bool
    fields: list[Parameter]
    """That body's properties, if it is a plain object."""
    upload: str | None
    """The default media type of a body that is not JSON."""
    response_kind: ResponseKind
    results: list[Schema]
    may_be_empty: bool
    item: Schema | None
    """What a page holds, if the operation is a list."""

    def parameters_in(self, *places: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters + self.fields if parameter.place in places]

    @property
    def iterator(self) -> str:
        rest = self.name.removeprefix("list")
        return f"iter{rest[0].upper()}{rest[1:]}"


def title(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def callable_with_token(document: Schema) -> Iterator[Operation]:
    """The operations that get a method. Signed webhooks and redirects are for providers and browsers.

    A route of a protocol that has clients of its own says `x-client: false`.
    """
    schemes = document["components"]["securitySchemes"]
    for method, path, operation in openapi.operations(document):
        accepted = [schemes[name] for way in (document | operation)["security"] for name in way]
        succeeds = any(str(status).startswith("2") for status in operation["responses"])
        takes_token = not accepted or any(way.get("scheme") == "bearer" for way in accepted)
        if succeeds and takes_token and operation.get("x-client", True):
            yield _operation(document, method, path, operation)


def _operation(document: Schema, method: str, path: str, operation: Schema) -> Operation:
    place = f"schemas/api/openapi.yaml: {method} {path}"
    if not str(operation.get("operationId", "")).isidentifier():
        raise SchemaError(f"{place} needs an operationId in camelCase, which names its method in the clients")
    declared = [openapi.component(document, each) for each in operation["parameters"]]
    parameters = [
        Parameter(each["name"], each["in"], each.get("required", False), each["schema"])
        for each in {(each["in"], each["name"]): each for each in declared}.values()
        if each["in"] != "cookie"
    ]
    parameters.sort(key=lambda each: path.find(f"{{{each.name}}}") if each.place == "path" else len(path))

    request = openapi.component(document, operation.get("requestBody", {}))
    accepted = request.get("content", {})
    body = accepted[_JSON].get("schema", {}) if _JSON in accepted else None
    shape = openapi.component(document, body or {})
    properties = shape.get("properties", {})
    fields = [Parameter(name, "body", name in shape.get("required", []), field) for name, field in properties.items()]
    upload = next(iter(accepted), None) if body is None else None

    contents = [
        openapi.component(document, response).get("content", {})
        for status, response in operation["responses"].items()
        if str(status).startswith("2")
    ]
    kinds = {_response_kind(media_type) for content in contents for media_type in content}
    kind: ResponseKind = "bytes" if len(kinds) > 1 else next(iter(kinds), "nothing")
    results = [media.get("schema", {}) for content in contents for media in content.values()]
    page = openapi.component(document, results[0]).get("properties", {}) if kind == "json" and len(results) == 1 else {}
    is_list = {"items", "nextCursor"} <= page.keys() and any(each.name == "cursor" for each in parameters)
    return Operation(
        name=operation["operationId"],
        method=method,
        path=path,
        description=f"{operation.get('summary', path)}. {operation.get('description', '')}".strip(),
        parameters=parameters,
        body=body,
        body_required=request.get("required", False),
        fields=[] if properties.keys() & {each.name for each in parameters} else fields,
        upload="application/octet-stream" if upload and "*" in upload else upload,
        response_kind=kind,
        results=results if kind in ("json", "events") else [],
        may_be_empty=kind == "json" and not all(contents),
        item=page["items"]["items"] if is_list else None,
    )


def _response_kind(media_type: str) -> ResponseKind:
    if media_type == _JSON:
        return "json"
    if media_type == "text/event-stream":
        return "events"
    return "text" if media_type.startswith("text/") else "bytes"
