"""Formats times, numbers, kinds and names for the pages."""

from datetime import UTC, datetime
from typing import get_args

from junior.contract import Actor, ConversationReport, SourceKind

SOURCES: dict[str, str] = {kind: kind.replace("_", " ").capitalize() for kind in get_args(SourceKind.__value__)}
SOURCES |= {"github": "GitHub", "mcp": "MCP"}


def source(kind: str) -> str:
    return SOURCES[kind]


def person(actor: Actor) -> str:
    return actor.name or actor.email or "Someone"


def title(conversation: ConversationReport) -> str:
    kind = {"redacted": "Private", "expired": "Expired"}.get(conversation.transcript, "Untitled")
    return conversation.title or f"{kind} Conversation"


def instant(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def utc(moment: datetime) -> str:
    """Format a time in UTC, for a browser without scripts. Elsewhere a script rewrites it in the reader's zone."""
    return f"{moment.astimezone(UTC):%-d %b %Y, %H:%M} UTC"


def number(value: float) -> str:
    return f"{value:,.0f}"


def dollars(value: float) -> str:
    if 0 < value < 0.0001:
        return "<$0.0001"
    return f"${value:.4f}" if 0 < value < 0.1 else f"${value:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    hours, rest = divmod(minutes, 60)
    return f"{hours} h {rest} min" if rest else f"{hours} h"
