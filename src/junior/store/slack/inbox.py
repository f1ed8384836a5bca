"""Slack's events, between their acknowledgement and their place in a Conversation."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import SlackInboxRecord, SlackRevised
from junior.store.db import rows, signals
from junior.store.db.session import Session
from junior.store.slack import revisions
from junior.store.tables import SlackInboxRow

_FIRST = (
    sa.select(SlackInboxRow)
    .where(SlackInboxRow.lane == sa.bindparam("lane"))
    .order_by(SlackInboxRow.position, SlackInboxRow.created_at)
    .limit(1)
)
_LANES = (
    sa.select(SlackInboxRow.lane)
    .where(SlackInboxRow.created_at <= sa.bindparam("before"))
    .group_by(SlackInboxRow.lane)
    .order_by(sa.func.random())  # so that a flood hides no other lane for long
    .limit(1000)
)
_TAKE = sa.delete(SlackInboxRow).where(SlackInboxRow.key == sa.bindparam("key"))


def add(session: Session, entry: SlackInboxRecord) -> None:
    """Store an event, unless it is there already, or is an edit that a later change has overtaken."""
    is_current = not isinstance(entry.event, SlackRevised) or revisions.note(session, entry.event, entry.position)
    if is_current and rows.insert_if_new(session, entry):
        session.after_commit(signals.SLACK_EVENT_STORED, entry.lane)


def first(session: Session, lane: str) -> SlackInboxRecord | None:
    return rows.first(session, SlackInboxRecord, _FIRST, lane=lane)


def take(session: Session, entry: SlackInboxRecord) -> bool:
    """Remove an event from the inbox. False if another process was quicker."""
    return session.connection.execute(_TAKE, {"key": entry.key}).rowcount == 1


def lanes(session: Session, older_than: float) -> list[str]:
    """The lanes in which an event has waited `older_than` seconds."""
    return list(session.connection.scalars(_LANES, {"before": session.now - timedelta(seconds=older_than)}))


def is_empty(session: Session) -> bool:
    return not session.connection.scalar(sa.select(sa.exists(sa.select(SlackInboxRow))))
