"""Lays out the reports on Conversations and usage as plain text."""

import textwrap
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from junior import locations
from junior.contract import (
    Actor,
    ChildSpan,
    ConversationReport,
    EpochSpan,
    InputSpan,
    Message,
    ModelSpan,
    PauseSpan,
    Span,
    Timeline,
    ToolSpan,
    Turn,
    Usage,
    UsageGroup,
    UsageReport,
)
from junior.store.people import people
from junior.store.reports import timelines
from junior_cli import columns, file_hints, sanitize

_MAX_DETAIL = 100
_USAGE_HEAD = ("IN", "OUT", "COST")


def conversations(items: Sequence[ConversationReport], zone: ZoneInfo) -> str:
    lines = [
        (
            each.conversation_id,
            _time(each.last_activity_at, zone),
            each.transcript,
            _channel(each),
            ": ".join(filter(None, [each.title, each.excerpt])),
        )
        for each in items
    ]
    return columns.table(("ID", "LAST ACTIVE", "TRANSCRIPT", "CHANNEL", "TITLE"), lines)


def conversation(report: ConversationReport, turns: Sequence[Turn], messages: Sequence[Message], zone: ZoneInfo) -> str:
    facts = {
        "Conversation": report.conversation_id,
        "Title": report.title,
        "Parent": report.parent_conversation_id,
        "Channel": _channel(report),
        "Transcript": report.transcript,
    }
    blocks = [
        "\n".join(f"{name}: {sanitize.line(value)}" for name, value in facts.items() if value),
        _turns(turns, zone),
    ]
    for message in messages:
        body = "\n".join([sanitize.text(message.text), *file_hints.for_files(report.conversation_id, message.files)])
        text = textwrap.indent(body, "  ")  # so that no text can pass for a heading
        author = sanitize.line(_name(message.actor)) or message.role
        blocks.append(f"{_time(message.created_at, zone)} {author}\n{text}")
    return "\n\n".join(blocks)


def timeline(found: Timeline, zone: ZoneInfo) -> str:
    if not found.spans:
        return f"{_turns([found.turn], zone)}\n\nTranscript: {found.transcript}"
    start = found.spans[0].started_at
    lines = [
        (
            f"{(span.started_at - start).total_seconds():.3f}",
            f"{(span.ended_at - span.started_at).total_seconds():.3f}" if span.ended_at else "…",
            span.type,
            *_usage_cells(timelines.usage_of(span)),
            _short(sanitize.line(_detail(span))),
        )
        for span in found.spans
    ]
    return f"{_turns([found.turn], zone)}\n\n{columns.table(('AT', 'SECONDS', 'WHAT', *_USAGE_HEAD, 'DETAIL'), lines)}"


def prompt_parts(found: Timeline, *, with_heading: bool) -> list[str]:
    """A Turn's prompt parts as they were sent, except files, which are named by their type."""
    sent = [part for span in found.spans if isinstance(span, InputSpan | EpochSpan) for part in span.parts]
    heading = f"# Turn {found.turn.turn_id}{' (expired)' if found.transcript == 'expired' else ''}"
    return [*[heading] * with_heading, *(part if isinstance(part, str) else f"[{part.media_type}]" for part in sent)]


def usage(report: UsageReport, by: Sequence[str]) -> str:
    def names(group: UsageGroup) -> list[str]:
        person = group.actor and (group.actor.email or _name(group.actor))
        known = {"day": group.day, "person": person, "model": group.model, "source": group.source}
        return [known[name] or "-" for name in by]

    def sums(group: UsageGroup) -> list[str]:
        seconds = ["" if each is None else f"{each:.1f}s" for each in (group.median_seconds, group.p95_seconds)]
        return [f"{group.turns:,}", f"{group.failed:,}", *_usage_cells(group.usage), *seconds]

    lines = [names(group) + sums(group) for group in report.groups]
    lines.append(["Total", *[""] * (len(by) - 1), *sums(report.total)])
    return columns.table([*map(str.upper, by), "TURNS", "FAILED", *_USAGE_HEAD, "MEDIAN", "P95"], lines)


def _turns(turns: Sequence[Turn], zone: ZoneInfo) -> str:
    lines = [
        (
            turn.turn_id,
            _time(turn.created_at, zone) if turn.created_at else "",
            turn.source.kind,
            _name(turn.actor),
            f"{turn.status}: {turn.error.code}" if turn.error else turn.status,
            *_usage_cells(turn.usage),
        )
        for turn in turns
    ]
    return columns.table(("TURN", "STARTED", "SOURCE", "ACTOR", "STATUS", *_USAGE_HEAD), lines)


def _detail(span: Span) -> str:
    match span:
        case InputSpan():
            return " ".join(part if isinstance(part, str) else f"[{part.media_type}]" for part in span.parts)
        case ModelSpan():
            return ": ".join(filter(None, [span.model or "no response", span.text]))
        case ToolSpan():
            writes = "".join(
                f"[{each.status}: {each.summary}] " for each in span.requests or [] if each.status != "read"
            )
            return f"{span.name} ({span.status or 'running'}) {writes}{span.arguments}"
        case PauseSpan():
            return ""
        case ChildSpan():
            turn = f"{span.turn.turn_id} ({span.turn.status})" if span.turn else None
            return " ".join(filter(None, [span.conversation_id, turn, span.name]))
        case EpochSpan():
            return f"{span.reason}, epoch {span.epoch}"


def _usage_cells(usage: Usage | None) -> tuple[str, str, str]:
    if usage is None:
        return "", "", ""
    cost = "" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"{usage.input_tokens:,}", f"{usage.output_tokens:,}", cost


def _short(text: str) -> str:
    return text if len(text) <= _MAX_DETAIL else f"{text[: _MAX_DETAIL - 1]}…"


def _channel(report: ConversationReport) -> str:
    return locations.name(report.location, report.channel_name) if report.location else ""


def _name(actor: Actor | None) -> str:
    return people.name(actor) if actor else ""


def _time(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}"
