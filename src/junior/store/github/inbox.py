"""GitHub's comments, between their acknowledgement and their place in a Conversation."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import GithubChange, GithubInboxRecord
from junior.store.db import Session, rows, signals
from junior.store.tables import GithubInboxRow

_ORDER = (GithubInboxRow.happened_at, GithubInboxRow.created_at)
_MAX_AHEAD = 1_000


def add(session: Session, entry: GithubInboxRecord) -> None:
    if rows.insert_if_new(session, entry):
        session.after_commit(signals.GITHUB_EVENT_STORED, entry.lane)


def first(session: Session, lane: str) -> GithubInboxRecord | None:
    return rows.find(session, GithubInboxRecord, GithubInboxRow.lane == lane, order_by=_ORDER)


def other_changes(session: Session, entry: GithubInboxRecord) -> list[GithubChange]:
    """What the other webhooks that wait say of the same comment, in order."""
    others = GithubInboxRow.lane == entry.lane, GithubInboxRow.key != entry.key
    found = rows.where(session, GithubInboxRecord, *others, order_by=_ORDER, limit=_MAX_AHEAD)
    return [each.change for each in found if each.change.comment == entry.change.comment]


def take(session: Session, entry: GithubInboxRecord) -> bool:
    """Remove a webhook from the inbox. False if another process was quicker."""
    return rows.delete_where(session, GithubInboxRow, GithubInboxRow.key == entry.key) == 1


def lanes(session: Session, older_than: float) -> list[str]:
    """The lanes in which a webhook has waited `older_than` seconds, shuffled so that a flood hides none for long."""
    has_waited = GithubInboxRow.created_at <= session.now - timedelta(seconds=older_than)
    statement = sa.select(GithubInboxRow.lane).where(has_waited).group_by(GithubInboxRow.lane)
    return list(session.connection.scalars(statement.order_by(sa.func.random()).limit(1000)))


def is_empty(session: Session) -> bool:
    return not rows.scalars(session, GithubInboxRow.key, limit=1)
