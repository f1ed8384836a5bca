"""Writes the MCP server's list of tools, each with self-contained schemas."""

import json
from pathlib import Path

from codegen.schemas import Schema, Schemas, link, read_yaml, resolve

_LEFT_OUT = ("title", "examples", "discriminator", "x-deprecation", "x-one-client-type")
"""A client's model would pay for the first two, and strict validators refuse the others."""


def render(schemas: Schemas, path: Path) -> str:
    tools = link(read_yaml(path), path)
    for tool in tools:
        tool["inputSchema"] = _inlined(schemas, tool["inputSchema"], is_closed=True)
        tool["description"] = tool["inputSchema"].pop("description")
        # A client keeps the list across an upgrade, so it must put up with fields that a later release adds.
        tool["outputSchema"] = _inlined(schemas, tool["outputSchema"], is_closed=False)
    return json.dumps(tools, indent=2, ensure_ascii=False) + "\n"


def _inlined(schemas: Schemas, schema: Schema, *, is_closed: bool) -> Schema:
    """A schema with no reference, since many clients hand it to a model's provider that follows none."""
    whole = {key: value for key, value in (resolve(schemas, schema) | schema).items() if key not in _LEFT_OUT}
    whole.pop("$ref", None)
    if "properties" in whole:
        fields = whole["properties"].items()
        whole["properties"] = {name: _inlined(schemas, field, is_closed=is_closed) for name, field in fields}
        if not is_closed:
            del whole["additionalProperties"]
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(whole.get(key), dict):
            whole[key] = _inlined(schemas, whole[key], is_closed=is_closed)
    # Open objects may match several members of a union.
    if members := whole.pop("oneOf", None) or whole.get("anyOf"):
        whole["anyOf"] = [_inlined(schemas, member, is_closed=is_closed) for member in members]
    return whole
