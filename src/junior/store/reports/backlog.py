"""How much work waits: in one mailbox, and over all machines."""

from dataclasses import dataclass

import sqlalchemy as sa

from junior.store.conversations import conversations
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.tables import ConversationRow, MailboxRow, SlackInboxRow

_DUE_AT = ConversationRow.due_at
_FIRST_DUE = sa.select(_DUE_AT).where(_DUE_AT.is_not(None)).order_by(_DUE_AT).limit(1)
_INPUTS = sa.select(sa.func.count()).select_from(MailboxRow)

_SLACK_EVENTS = sa.select(sa.func.count()).select_from(SlackInboxRow)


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
    first_due = session.connection.scalar(_FIRST_DUE) or session.now
    return Backlog(
        inputs=session.connection.execute(_INPUTS).scalar_one(),
        slack_events=session.connection.execute(_SLACK_EVENTS).scalar_one(),
        longest_wait=max(0, (session.now - first_due).total_seconds()),
    )


def ping(session: Session) -> None:
    session.connection.execute(sa.select(_DUE_AT.is_(None)).limit(1)).close()
