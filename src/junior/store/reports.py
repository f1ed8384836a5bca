"""Conversations, transcripts and Turns, as one caller may see them."""

from collections.abc import Sequence
from typing import Literal

from junior.contract import (
    ConversationFilter,
    ConversationPage,
    ConversationRecord,
    ConversationReport,
    MessagePage,
    MessageRecord,
    Turn,
    TurnError,
    TurnPage,
    TurnRecord,
)
from junior.store import access, conversations, filters, messages, paging, rows, search, turns
from junior.store.access import Caller
from junior.store.paging import Page
from junior.store.session import Session


def conversation(session: Session, caller: Caller, conversation_id: str) -> ConversationReport:
    [report] = _reports(session, caller, [conversations.get(session, conversation_id)])
    return report


def conversation_page(
    session: Session, caller: Caller, page: Page, wanted: ConversationFilter | None = None
) -> ConversationPage:
    """A filtered page may be short, or empty, and still have a cursor: see `paging.REACH`."""
    wanted = wanted or ConversationFilter()
    time = rows.table(ConversationRecord).c.last_activity_at
    records, bad, cursor = paging.sifted(
        session, ConversationRecord, page, time, filters.indexed(wanted), filters.sieve(session, caller, wanted)
    )
    items = _reports(session, caller, records)
    if words := search.words(wanted.q):
        excerpts = search.excerpts(session, words, [item.conversation_id for item in items])
        items = [rows.changed(item, excerpt=excerpts.get(item.conversation_id)) for item in items]
    return ConversationPage(items=items, next_cursor=cursor, unreadable=bad or None)


def message_page(session: Session, caller: Caller, conversation_id: str, page: Page) -> MessagePage:
    access.require_open(session, caller, conversation_id)
    records, cursor = paging.by_seq(session, MessageRecord, page, conversation_id)
    return MessagePage(items=messages.shown(session, records), next_cursor=cursor)


def turn_page(session: Session, caller: Caller, conversation_id: str, page: Page) -> TurnPage:
    may_read = access.readable(session, caller, [conversations.get(session, conversation_id)])
    records, cursor = paging.by_seq(session, TurnRecord, page, conversation_id)
    shown = turns.shown(session, records)
    return TurnPage(items=shown if may_read else list(map(_redacted, shown)), next_cursor=cursor)


def _reports(session: Session, caller: Caller, records: Sequence[ConversationRecord]) -> list[ConversationReport]:
    readable = access.readable(session, caller, records)
    return [
        ConversationReport(
            conversation_id=record.conversation_id,
            parent_conversation_id=record.parent_conversation_id,
            location=record.location,
            visibility=record.visibility,
            title=record.title if record.conversation_id in readable else None,
            channel_name=record.channel_name if record.conversation_id in readable else None,
            created_at=record.created_at,
            last_activity_at=record.last_activity_at,
            transcript=_transcript(record, record.conversation_id in readable),
        )
        for record in records
    ]


def _transcript(record: ConversationRecord, readable: bool) -> Literal["available", "redacted", "expired"]:
    if record.transcript_purged_at and record.transcript_purged_at >= record.last_activity_at:
        return "expired"
    return "available" if readable else "redacted"


def _redacted(turn: Turn) -> Turn:
    return turn.model_copy(update={"actor": None, "error": turn.error and TurnError(code=turn.error.code)})
