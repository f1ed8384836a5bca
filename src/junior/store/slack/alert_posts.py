"""Which process is sending an alert, and who has been sent it. A claim is the alert's `due_at`, moved ahead."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import AlertRecord, SlackAlertPostRecord
from junior.store.db import Session, rows
from junior.store.tables import AlertRow, SlackAlertPostRow


def due(session: Session) -> list[AlertRecord]:
    is_due = AlertRow.due_at.is_not(None) & (AlertRow.due_at <= session.now)
    return rows.where(session, AlertRecord, is_due, order_by=[AlertRow.due_at], limit=100)


def postpone(session: Session, alert: AlertRecord, seconds: float | None) -> AlertRecord | None:
    """Make an alert due in that many seconds, or never again. None if another process has moved it since `alert`."""
    due_at = None if seconds is None else session.now + timedelta(seconds=seconds)
    is_unmoved = (AlertRow.key == alert.key) & (AlertRow.due_at == alert.due_at)
    is_moved = rows.update_where(session, {AlertRow.due_at: due_at}, is_unmoved)
    return rows.get(session, AlertRecord, alert.key) if is_moved else None


def confirm(session: Session, post: SlackAlertPostRecord, channel_id: str, ts: str) -> bool:
    """Record where a post is. False if another one is recorded for that alert and user."""
    rows.insert_if_new(session, post)
    is_open = _is(post) & (SlackAlertPostRow.ts.is_(None) | (SlackAlertPostRow.ts == ts))
    return bool(
        rows.update_where(session, {SlackAlertPostRow.channel_id: channel_id, SlackAlertPostRow.ts: ts}, is_open)
    )


def abandon(session: Session, post: SlackAlertPostRecord) -> None:
    """Forget a post that Slack certainly did not store, so that nobody looks for it."""
    rows.delete_where(session, SlackAlertPostRow, _is(post), SlackAlertPostRow.ts.is_(None))


def _is(post: SlackAlertPostRecord) -> sa.ColumnElement[bool]:
    return (SlackAlertPostRow.key == post.key) & (SlackAlertPostRow.user_id == post.user_id)
