"""Finds Turns, and shows them to people. `turn_states` and `turn_output` write them."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from junior.contract import (
    Turn,
    TurnRecord,
)
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.db.statements import Prepared
from junior.store.people import people
from junior.store.tables import ConversationRow, MailboxRow, TurnRow

_HERE = sa.select(TurnRow).where(TurnRow.conversation_id == sa.bindparam("id"))
# The status is spelled out, so that the partial index is used.
_RUNNING = Prepared(_HERE.where(TurnRow.status == sa.literal_column("'running'")))
_IS_UNFINISHED = TurnRow.status.in_(["running", "paused"])
_UNFINISHED = _HERE.where(_IS_UNFINISHED).order_by(TurnRow.seq)


def get(session: Session, turn_id: str) -> TurnRecord | None:
    return rows.get(session, TurnRecord, turn_id)


def with_ids(session: Session, turn_ids: Collection[str]) -> list[TurnRecord]:
    return rows.where(session, TurnRecord, TurnRow.turn_id.in_(turn_ids))


def first(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.first(session, TurnRecord, _HERE.order_by(TurnRow.seq).limit(1), id=conversation_id)


def running(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.first(session, TurnRecord, _RUNNING, id=conversation_id)


def unfinished(session: Session, conversation_id: str) -> list[TurnRecord]:
    return rows.select(session, TurnRecord, _UNFINISHED, id=conversation_id)


def at_work_in(session: Session, channel_id: str) -> list[str]:
    """The Conversations of a channel that have unfinished work."""
    return at_work(session, ConversationRow.channel_id == channel_id)


def at_work(session: Session, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """The Conversations that meet the conditions, and have a running Turn, a paused Turn or a waiting input."""
    conversation_id = ConversationRow.conversation_id
    has_turn = sa.exists().where(TurnRow.conversation_id == conversation_id, _IS_UNFINISHED)
    has_input = sa.exists().where(MailboxRow.conversation_id == conversation_id)
    statement = sa.select(conversation_id).where(*conditions, has_turn | has_input).order_by(conversation_id)
    return list(session.connection.scalars(statement))


def shown(session: Session, records: Sequence[TurnRecord]) -> list[Turn]:
    """The Turns as people read them, with their Actors."""
    actors = people.actors(session, (record.actor_id for record in records))
    return [
        Turn(
            turn_id=record.turn_id,
            source=record.source,
            actor=actors.get(record.actor_id),
            status=record.status,
            usage=record.usage,
            waiting_on=record.waiting_on or None,
            awaits_children=bool(record.awaiting) or None,
            error=record.error,
            created_at=record.created_at,
            ended_at=record.ended_at,
        )
        for record in records
    ]
