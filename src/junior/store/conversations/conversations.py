"""Creates, finds and locks Conversations. Every write to a Conversation first locks its root's row, then its own."""

import functools
import textwrap
from datetime import timedelta
from typing import Unpack

import sqlalchemy as sa

from junior import locations
from junior.contract import ConversationRecord, Location, ParticipantRecord, Visibility
from junior.store.db import Prepared, Session, ids, rows, statements
from junior.store.tables import ConversationFields, ConversationRow, ParticipantRow, TaskRow

_TITLE_WIDTH = 80

_LOCK = (
    sa.select(ConversationRow)
    .where(ConversationRow.conversation_id == sa.bindparam("id"))
    .with_for_update(key_share=True)
)
_LOCK_IF_ROOT = Prepared(_LOCK.where(ConversationRow.parent_conversation_id.is_(None)))
_OF_THREAD = Prepared(
    sa.select(sa.func.max(ConversationRow.conversation_id)).where(
        (ConversationRow.conversation_id == sa.bindparam("key")) | (ConversationRow.thread_key == sa.bindparam("key"))
    )
)


class NotFound(Exception):
    """No record has that id. The message names the kind of record, such as "Turn"."""


def create(
    session: Session,
    conversation_id: str | None = None,
    *,
    creator_id: str | None = None,
    parent_conversation_id: str | None = None,
    location: Location | None = None,
    visibility: Visibility | None = None,
    thread_key: str | None = None,
) -> ConversationRecord:
    """Create a Conversation, and lock it. If that id or thread has one already, return that one unchanged."""
    conversation = ConversationRecord(
        conversation_id=conversation_id or ids.new("c"),
        parent_conversation_id=parent_conversation_id,
        location=location,
        channel_id=locations.members_channel_id(location) if location else None,
        thread_key=thread_key,
        visibility=visibility,
        creator_id=creator_id,
        created_at=session.now,
        last_activity_at=session.now,
        epoch=0,
        last_step_seq=0,
        last_event_seq=0,
    )
    if not rows.insert_if_new(session, conversation):
        conversation = (of_thread(session, thread_key) if thread_key else None) or conversation
    elif creator_id:
        add_participant(session, conversation.conversation_id, creator_id)
    return lock(session, conversation.conversation_id)


def get(session: Session, conversation_id: str) -> ConversationRecord:
    conversation = find(session, conversation_id)
    if conversation is None:
        raise NotFound("Conversation")
    return conversation


def find(session: Session, conversation_id: str) -> ConversationRecord | None:
    return session.locked.get(conversation_id) or rows.get(session, ConversationRecord, conversation_id)


def of_thread(session: Session, thread_key: str) -> ConversationRecord | None:
    conversation_id = statements.scalar(session, _OF_THREAD, {"key": thread_key})
    return find(session, conversation_id) if conversation_id else None


def root(session: Session, conversation: ConversationRecord) -> ConversationRecord:
    """The root of the Conversation's tree. Children have no children, so it is the Conversation or its parent."""
    return get(session, conversation.parent_conversation_id) if conversation.parent_conversation_id else conversation


def children(session: Session, conversation_id: str) -> list[ConversationRecord]:
    is_child = ConversationRow.parent_conversation_id == conversation_id
    return rows.where(session, ConversationRecord, is_child, order_by=[ConversationRow.created_at])


def tree_ids(session: Session, conversation_id: str) -> list[str]:
    """The ids of the Conversation's whole tree, the root's first."""
    root_id = root(session, get(session, conversation_id)).conversation_id
    return [root_id, *(child.conversation_id for child in children(session, root_id))]


def lock(session: Session, conversation_id: str) -> ConversationRecord:
    """Lock the row until the transaction ends, and return it. A second call in one transaction runs no query."""
    if conversation_id in session.locked:
        return session.locked[conversation_id]
    found = rows.first(session, ConversationRecord, _LOCK_IF_ROOT, id=conversation_id)
    if found is None:
        if parent_id := get(session, conversation_id).parent_conversation_id:
            lock(session, parent_id)  # one order of locking, so that a parent and its child cannot deadlock
        [found] = rows.select(session, ConversationRecord, _LOCK, id=conversation_id)
    session.locked[conversation_id] = found
    session.before_commit.append(functools.partial(_write_changes, found=found))
    return found


def change(session: Session, conversation_id: str, /, **changes: Unpack[ConversationFields]) -> ConversationRecord:
    """Change fields of a Conversation. A transaction's changes are checked and written once, just before its commit."""
    session.locked[conversation_id] = lock(session, conversation_id).model_copy(update=changes)
    return session.locked[conversation_id]


def _write_changes(session: Session, found: ConversationRecord) -> None:
    if changes := rows.differences(found, session.locked[found.conversation_id]):
        rows.save(session, found, rows.changed(found, **changes))


def touch(session: Session, conversation_id: str) -> None:
    """Move `last_activity_at` forward, on the root too. Call it with every write of content."""
    conversation = lock(session, conversation_id)
    at = session.now
    if purged_at := conversation.transcript_purged_at:
        at = max(at, purged_at + timedelta(microseconds=1))  # this transaction may have waited behind the purge
    if conversation.last_activity_at < at:
        change(session, conversation_id, last_activity_at=at)
    if conversation.parent_conversation_id:
        touch(session, conversation.parent_conversation_id)


def is_purged(conversation: ConversationRecord) -> bool:
    """Whether the Conversation was purged, and has had no content since."""
    purged_at = conversation.transcript_purged_at
    return purged_at is not None and purged_at >= conversation.last_activity_at


def add_participant(session: Session, conversation_id: str, person_id: str) -> bool:
    """True if that lets one more person read the Conversation."""
    top = root(session, lock(session, conversation_id))
    is_new = rows.insert_if_new(session, ParticipantRecord(conversation_id=top.conversation_id, person_id=person_id))
    return is_new and top.visibility != "public" and top.channel_id is None


def participants(session: Session, root: ConversationRecord, limit: int) -> list[str]:
    here = ParticipantRow.conversation_id == root.conversation_id
    return rows.scalars(session, ParticipantRow.person_id, here, order_by=[ParticipantRow.person_id], limit=limit)


def follow_channel(session: Session, channel_id: str, visibility: Visibility, name: str | None) -> bool:
    """Copy a channel's privacy and name to its Conversations and tasks. Call it before locking any of them.

    True if any Conversation has turned private.
    """
    changes = [(TaskRow.visibility, visibility), *([(TaskRow.channel_name, name)] if name else [])]
    stale = sa.or_(*(column.is_distinct_from(value) for column, value in changes))
    rows.update_where(session, dict(changes), TaskRow.channel_id == channel_id, stale)
    here, stale = ConversationRow.channel_id == channel_id, ConversationRow.visibility.is_distinct_from(visibility)
    changed = rows.update_where(session, {ConversationRow.visibility: visibility}, here, stale)
    if name:  # a name that a purge has scrubbed compares as unknown, and so stays scrubbed
        rows.update_where(session, {ConversationRow.channel_name: name}, here, ConversationRow.channel_name != name)
    return bool(changed) and visibility == "private"


def title_from(text: str) -> str:
    """A title made of the text's first words."""
    lines = textwrap.wrap(" ".join(text[:1000].split()), _TITLE_WIDTH - 1)
    return "".join(lines[:1]) + ("…" if len(lines) > 1 else "")
