"""How much work waits: in one mailbox, and over all machines."""

from dataclasses import dataclass

import sqlalchemy as sa

from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.tables import ConversationRow, MailboxRow, SlackInboxRow


class MailboxFull(Exception):
    """The mailbox holds as many inputs as it may."""


@dataclass(frozen=True)
class Backlog:
    inputs: int
    slack_events: int
    longest_wait: float


def require_room(session: Session, conversation_id: str, limit: int) -> None:
    """Raise `MailboxFull`, for a sender who can retry. A set-aside Conversation has room, as only input revives it."""
    is_busy = conversations.lock(session, conversation_id).due_at is not None
    if is_busy and rows.count(session, MailboxRow.conversation_id == conversation_id) >= limit:
        raise MailboxFull


def read(session: Session) -> Backlog:
    due_at = ConversationRow.due_at
    first_due = session.connection.scalar(sa.select(sa.func.min(due_at)).where(due_at.is_not(None))) or session.now
    count = sa.select(sa.func.count())
    return Backlog(
        inputs=session.connection.execute(count.select_from(MailboxRow)).scalar_one(),
        slack_events=session.connection.execute(count.select_from(SlackInboxRow)).scalar_one(),
        longest_wait=max(0, (session.now - first_due).total_seconds()),
    )


def ping(session: Session) -> None:
    rows.scalars(session, ConversationRow.due_at.is_(None), limit=1)
