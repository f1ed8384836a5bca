"""Indexes the quotes of Steps that format 1 stored: after an upgrade or an import, or while an old worker runs."""

import sqlalchemy as sa
import structlog

from junior.contract import ConversationRecord
from junior.store.conversations import conversations
from junior.store.db import Database, Session, rows
from junior.store.edits import quotes, step_edits, titles
from junior.store.tables import ConversationRow, TurnRow

log = structlog.get_logger(__name__)

_BATCH = 20
_PUBLIC_DAYS = 90
"""How long format 1 kept a public Conversation. It must not follow later changes to retention."""


async def run(database: Database) -> None:
    """Index in the background, in short transactions, so that a deletion rarely has to `finish` much."""
    behind = await database.read(_behind)
    for at in range(0, len(behind), _BATCH):
        await database.write(_index, behind[at : at + _BATCH], background=True)


def finish(session: Session) -> None:
    """Index all that is left. Call it before relying on the index. With nothing left, it costs one quick query."""
    _index(session, _behind(session))


def _behind(session: Session) -> list[str]:
    # Spelled as the partial index is. SQLite needs the bare column on the left, and a range of the indexed column.
    last, zero = ConversationRow.last_step_seq, sa.literal_column("0", sa.Integer)
    is_behind = (last > zero) & (last > sa.func.coalesce(ConversationRow.indexed_step_seq, zero))
    return sorted(rows.scalars(session, ConversationRow.conversation_id, is_behind))


def _index(session: Session, conversation_ids: list[str]) -> None:
    for conversation_id in conversation_ids:
        try:
            conversation = conversations.lock(session, conversation_id)
            if conversation.indexed_step_seq is None and _was_erased(session, conversation):
                titles.clear_purged(session, conversation_id)  # format 1 left them
        except rows.BadRecord as error:
            log.error("A Conversation could not be searched for deleted text", cause=str(error))
            continue
        new = step_edits.load(session, conversation_id, conversation.indexed_step_seq or 0)
        if sum(quotes.index(session, step) for step in new):
            step_edits.raise_revision(session, conversation_id)  # one of its memories may be forgotten already
        conversations.change(session, conversation_id, indexed_step_seq=conversation.last_step_seq)


def _was_erased(session: Session, root: ConversationRecord) -> bool:
    """Whether a root was erased and did not merely expire: its purge came too soon after its last activity."""
    if root.parent_conversation_id or not (purged_at := root.transcript_purged_at):
        return False
    active_at = root.last_activity_at
    if not conversations.is_purged(root):  # it has been used again, and only its Turns tell of the time before
        earlier = (TurnRow.conversation_id == root.conversation_id, TurnRow.created_at <= purged_at)
        active_at = session.connection.scalar(sa.select(sa.func.max(TurnRow.created_at)).where(*earlier)) or active_at
    return active_at <= purged_at and (purged_at - active_at).days < _PUBLIC_DAYS
