"""Remembers which Slack messages have changed, since their old text can still be on its way to Junior."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from junior.contract import SlackRevised, SlackRevisionRecord
from junior.store.db import rows
from junior.store.db.session import Session

_ALL = rows.table(SlackRevisionRecord)


def find(session: Session, channel_id: str, ts: str) -> SlackRevisionRecord | None:
    return rows.get(session, SlackRevisionRecord, f"{channel_id}:{ts}")


def note(session: Session, event: SlackRevised, position: float) -> bool:
    """False for an edit that a later edit, or the deletion, has overtaken."""
    deleted = event.text is None
    revision = SlackRevisionRecord(
        key=f"{event.channel_id}:{event.ts}", ts=event.ts, position=position, deleted=deleted, created_at=session.now
    )
    if rows.insert_if_new(session, revision):
        return True
    is_news = sa.true() if deleted else ~_ALL.c.deleted & (_ALL.c.position <= position)
    return bool(
        session.connection.execute(_ALL.update().where(_ALL.c.key == revision.key, is_news), vars(revision)).rowcount
    )


def since(session: Session, stamps: Collection[str], time: datetime) -> list[SlackRevisionRecord]:
    """The revisions of those messages that Junior has heard of since that time."""
    statement = _ALL.select().where(_ALL.c.ts.in_(stamps), _ALL.c.created_at >= time)
    return rows.select(session, SlackRevisionRecord, statement)


def any_since(session: Session, time: datetime) -> bool:
    return bool(session.connection.scalar(sa.select(sa.exists().where(_ALL.c.created_at >= time))))
