"""Who may read a Conversation or see a task, as SQL, so that lists can filter by it."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from junior import locations
from junior.contract import (
    ConversationRecord,
)
from junior.store.access.callers import TERMINAL, Caller
from junior.store.conversations import conversations
from junior.store.db import Session, rows
from junior.store.slack import channels
from junior.store.tables import ConversationRow, ParticipantRow, TaskRow


def readable_ids(session: Session, caller: Caller, records: Sequence[ConversationRecord]) -> set[str]:
    """The ids of the Conversations that the caller may `Open`, in one query."""
    root_ids = {each.conversation_id: each.parent_conversation_id or each.conversation_id for each in records}
    is_root = ConversationRow.conversation_id.in_(set(root_ids.values()))
    readable = rows.scalars(session, ConversationRow.conversation_id, is_root, _may_read_root(caller, ConversationRow))
    return {conversation_id for conversation_id, root_id in root_ids.items() if root_id in readable}


def is_only_reader(session: Session, caller: Caller | None, conversation_id: str) -> bool:
    """Whether the caller is the Conversation's only reader, so that what is private to them may be told there."""
    root = conversations.root(session, conversations.get(session, conversation_id))
    if caller is None or root.visibility == "public":
        return False
    here = ParticipantRow.conversation_id == root.conversation_id
    participants = rows.scalars(session, ParticipantRow.person_id, here, limit=2)
    if participants != ([caller.person_id] if caller.person_id else []):
        return False
    if root.channel_id is None:
        return root.location is None
    return channels.is_direct_message_of(session, root.channel_id, caller.person_id)


def may_read(caller: Caller, conversation: type[ConversationRow] = ConversationRow) -> sa.ColumnElement[bool]:
    """`Open` as SQL, for a row of the table of Conversations or of an alias."""
    root = aliased(ConversationRow)
    # Not EXISTS, which PostgreSQL may answer by first listing every root that the caller may read.
    is_open = sa.select(_may_read_root(caller, root)).where(root.conversation_id == _root_id(conversation))
    return is_open.correlate_except(root).scalar_subquery()


def may_read_id(caller: Caller, conversation_id: rows.Column[str]) -> sa.ColumnElement[bool]:
    """`Open` as SQL, for a row of another table that names its Conversation in that column."""
    owner = aliased(ConversationRow)
    return sa.select(may_read(caller, owner)).where(owner.conversation_id == conversation_id).scalar_subquery()


def may_list(caller: Caller) -> sa.ColumnElement[bool]:
    """As SQL, whether a list may show a Conversation, if only redacted.

    The id of a thread that began in public names its channel, so once the channel is private only readers see it.
    The terminal sees all, since it can read the database itself.
    """
    names_channel = channels.is_named_by(_root_id(ConversationRow))
    return sa.true() if caller == TERMINAL else sa.case((names_channel, may_read(caller)), else_=sa.true()).is_(True)


def may_see_task(caller: Caller) -> sa.ColumnElement[bool]:
    """`SeeTask` as SQL."""
    in_repository = TaskRow.channel_id.startswith(locations.REPOSITORY_PREFIX, autoescape=True)
    is_theirs = TaskRow.creator_id == caller.person_id if caller.person_id else sa.false()
    in_channel = TaskRow.channel_id.in_(channels.of_person(caller.person_id))
    return (TaskRow.visibility == "public") | in_channel | (in_repository & is_theirs)


def _may_read_root(caller: Caller, root: type[ConversationRow]) -> sa.ColumnElement[bool]:
    participants = (
        sa.exists().where(ParticipantRow.conversation_id == root.conversation_id).correlate_except(ParticipantRow)
    )
    takes_part = participants.where(ParticipantRow.person_id == caller.person_id)
    return sa.case(
        (root.visibility == "public", sa.true()),
        (root.channel_id.is_not(None), root.channel_id.in_(channels.of_person(caller.person_id))),
        else_=takes_part | (~participants & root.creator_id.is_(None)) if caller.admin else takes_part,
    )


def _root_id(conversation: type[ConversationRow]) -> sa.ColumnElement[str]:
    return sa.func.coalesce(conversation.parent_conversation_id, conversation.conversation_id)
