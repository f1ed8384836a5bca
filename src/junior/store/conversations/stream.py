"""Stores the events of a Conversation's stream. Text deltas are never stored: see `worker.feed`."""

from junior.contract import StoredEvent, StreamEventRecord
from junior.store.conversations import conversations
from junior.store.db import Session, rows, signals
from junior.store.tables import StreamEventRow

PAGE = 200


def append(session: Session, conversation_id: str, event: StoredEvent) -> int:
    seq = conversations.lock(session, conversation_id).last_event_seq + 1
    conversations.change(session, conversation_id, last_event_seq=seq)
    rows.insert(session, StreamEventRecord(conversation_id=conversation_id, seq=seq, event=event))
    session.after_commit(signals.EVENTS_STORED, conversation_id)
    return seq


def after(session: Session, conversation_id: str, seq: int) -> list[StreamEventRecord]:
    """The first page of the events after `seq`."""
    later = (StreamEventRow.conversation_id == conversation_id) & (StreamEventRow.seq > seq)
    return rows.where(session, StreamEventRecord, later, order_by=[StreamEventRow.seq], limit=PAGE)


def newest(session: Session, conversation_id: str, seq: int) -> list[StreamEventRecord]:
    """The last page of the events after `seq`, oldest first."""
    later = (StreamEventRow.conversation_id == conversation_id) & (StreamEventRow.seq > seq)
    return rows.where(session, StreamEventRecord, later, order_by=[StreamEventRow.seq.desc()], limit=PAGE)[::-1]
