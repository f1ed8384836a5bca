"""Finds Turns, and shows them to people. `turn_states` and `turn_output` write them."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from junior import sources
from junior.contract import Turn, TurnRecord
from junior.store.db import Prepared, Session, rows
from junior.store.people import people
from junior.store.tables import ConversationRow, MailboxRow, TurnRow

IS_RUNNING = TurnRow.status == sa.literal_column("'running'")  # spelled out, so that the partial index is used
_IS_UNFINISHED = TurnRow.status.in_(["running", "paused"])
_RUNNING = Prepared(sa.select(TurnRow).where(TurnRow.conversation_id == sa.bindparam("id"), IS_RUNNING))


def get(session: Session, turn_id: str) -> TurnRecord | None:
    return rows.get(session, TurnRecord, turn_id)


def with_ids(session: Session, turn_ids: Collection[str]) -> list[TurnRecord]:
    return rows.where(session, TurnRecord, TurnRow.turn_id.in_(turn_ids))


def first(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.find(session, TurnRecord, TurnRow.conversation_id == conversation_id, order_by=[TurnRow.seq])


def began_at_terminal(session: Session, conversation_id: str) -> bool:
    turn = first(session, conversation_id)
    return turn is not None and sources.is_terminal(turn.source)


def running(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.first(session, TurnRecord, _RUNNING, id=conversation_id)


def unfinished(session: Session, conversation_id: str) -> list[TurnRecord]:
    here = TurnRow.conversation_id == conversation_id
    return rows.where(session, TurnRecord, here, _IS_UNFINISHED, order_by=[TurnRow.seq])


def at_work_in(session: Session, channel_id: str) -> list[str]:
    """The Conversations of a channel that have unfinished work."""
    return at_work(session, ConversationRow.channel_id == channel_id)


def at_work(session: Session, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """The Conversations that meet the conditions, and have a running Turn, a paused Turn or a waiting input."""
    conversation_id = ConversationRow.conversation_id
    has_turn = sa.exists().where(TurnRow.conversation_id == conversation_id, _IS_UNFINISHED)
    has_input = sa.exists().where(MailboxRow.conversation_id == conversation_id)
    return rows.scalars(session, conversation_id, *conditions, has_turn | has_input, order_by=[conversation_id])


def to_api(session: Session, records: Sequence[TurnRecord]) -> list[Turn]:
    """The Turns as people read them, with their Actors."""
    actors = people.actors(session, (record.actor_id for record in records))
    return [
        rows.convert(
            record,
            Turn,
            actor=actors.get(record.actor_id),
            waiting_on=record.waiting_on or None,
            awaits_children=bool(record.awaiting) or None,
        )
        for record in records
    ]
