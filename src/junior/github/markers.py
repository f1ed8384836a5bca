"""The hidden last line by which Junior knows a comment of its own again, after a crash or at its deletion."""

import re

_MARKER = re.compile(r"<!-- junior:([\w:-]{1,100}) -->\s*\Z", re.ASCII)


def append(text: str, marker: str) -> str:
    return f"{text}\n\n<!-- junior:{marker} -->"


def of(body: str | None) -> str | None:
    """Anyone can write one, so it counts only in a comment whose author is the App."""
    return found[1] if (found := _MARKER.search((body or "")[-200:])) else None


def for_part(message_id: str, part: int) -> str:
    return f"{message_id}:{part}"


def message_id(marker: str) -> str:
    return marker.partition(":")[0]
