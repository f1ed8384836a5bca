"""What the model reads of an MCP server's tools and of their results."""

import json
import re
from collections.abc import Sequence

from mcp import types

from junior.tools.mcp import client

_MAX_IN_FULL, _FULL_CHARACTERS, _MAX_NAMED, _INSTRUCTION_CHARACTERS = 8, 20_000, 300, 2_000
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W_]+")


def search_results(tools: Sequence[types.Tool], query: str, instructions: str | None) -> dict[str, object]:
    """The best matches in full, and the names of the rest, since a match by words can miss."""
    wanted = _words(query)
    scores = {tool.name: _score(tool, query, wanted) for tool in tools}
    ranked = sorted(tools, key=lambda tool: -scores[tool.name])
    full: list[dict[str, object]] = []
    for tool in ranked[:_MAX_IN_FULL]:
        if (wanted and not scores[tool.name]) or (full and len(json.dumps([*full, _entry(tool)])) > _FULL_CHARACTERS):
            break
        full.append(_entry(tool))
    others = [tool.name for tool in ranked[len(full) :]]
    extras = {
        "otherTools": others[:_MAX_NAMED],
        "notListed": len(others[_MAX_NAMED:]),
        "serverNotes": (instructions or "")[:_INSTRUCTION_CHARACTERS],
    }
    return {"tools": full} | {key: value for key, value in extras.items() if value}


def call_result(returned: types.CallToolResult) -> str:
    """A call's result as text. Structured content is added only if the server has not repeated it as text."""
    parts = [_block_text(block) for block in returned.content]
    if returned.structured_content is not None and not any(block.type == "text" for block in returned.content):
        parts.append(json.dumps(returned.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def _entry(tool: types.Tool) -> dict[str, object]:
    return {
        "name": tool.name,
        "description": tool.description or tool.title or "",
        "readOnly": client.is_read_only(tool),
        "inputSchema": tool.input_schema,
    }


def _score(tool: types.Tool, query: str, wanted: set[str]) -> int:
    is_named = tool.name.casefold() in query.casefold().replace(",", " ").split()
    about = _words(f"{tool.title or ''} {tool.description or ''}")
    return 100 * is_named + 3 * len(wanted & _words(tool.name)) + len(wanted & about)


def _words(text: str) -> set[str]:
    return {word.casefold().removesuffix("s") for word in _WORD.findall(text)}


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}:\n{resource.text}"
        case types.EmbeddedResource():
            return f"[Left out: the binary resource {block.resource.uri}]"
        case _:
            return f"[Left out: {block.mime_type}]"
