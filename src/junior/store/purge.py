"""Removes the content of a Conversation tree."""

from junior.contract import (
    ConversationRecord,
    FileRecord,
    MailboxRecord,
    MessageRecord,
    SlackInboxRecord,
    StepRecord,
    StreamEventRecord,
    TurnError,
    TurnRecord,
    WatchRecord,
)
from junior.store import conversations, leases, rows, turns
from junior.store.session import Session

_CONTENT = [
    rows.table(kind) for kind in (FileRecord, MailboxRecord, MessageRecord, StepRecord, StreamEventRecord, WatchRecord)
]
_INBOX = rows.table(SlackInboxRecord)
_TURNS = rows.table(TurnRecord)


def tree(session: Session, conversation_id: str) -> None:
    """Work in progress is cancelled, and can write nothing more. Call `Database.scrub` after the commit."""
    root = conversations.root(session, conversations.lock(session, conversation_id))
    members = [root, *conversations.children(session, root.conversation_id)]
    ids = [member.conversation_id for member in members]
    for table in _CONTENT:  # all of it first, so that no Turn which ends below has anything to pass on
        session.connection.execute(table.delete().where(table.c.conversation_id.in_(ids)))
    for member in members:
        _one(session, conversations.lock(session, member.conversation_id), is_public=root.visibility == "public")


def _one(session: Session, conversation: ConversationRecord, *, is_public: bool) -> None:
    conversation_id = conversation.conversation_id
    session.connection.execute(_INBOX.delete().where(_INBOX.c.lane == conversation_id))
    leases.revoke(session, conversation_id)
    for turn in turns.unfinished(session, conversation_id):
        turns.set_status(session, turn, "cancelled")
    its_turns = _TURNS.c.conversation_id == conversation_id
    for turn in rows.select(session, TurnRecord, _TURNS.select().where(its_turns, _TURNS.c.error.is_not(None))):
        rows.update(session, turn, error=turn.error and TurnError(code=turn.error.code))
    conversations.change(session, conversation_id, transcript_purged_at=max(session.now, conversation.last_activity_at))
    if not is_public:
        session.connection.execute(_TURNS.update().where(its_turns).values(actor_id=None))
        conversations.change(session, conversation_id, title=None, name=None, channel_name=None)
