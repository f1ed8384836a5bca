"""Which people and channels have something at stake in Junior, and so are worth asking Slack about."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from junior.contract import (
    ChannelRecord,
    ConversationRecord,
    DispatchRecord,
    GrantRecord,
    LoginRecord,
    ParticipantRecord,
    PersonRecord,
    ReviewLinkRecord,
    TaskRecord,
    TokenRecord,
    WatchRecord,
)
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.slack import channels

Channels = dict[str, bool]
"""Channels by id, each with whether it is stored as private."""

_CONVERSATIONS = rows.table(ConversationRecord)
_CHANNELS = rows.table(ChannelRecord)
_PARTICIPANTS = rows.table(ParticipantRecord)
_TASKS = rows.table(TaskRecord)
_WATCHES = rows.table(WatchRecord)

_PURGED_AT = _CONVERSATIONS.c.transcript_purged_at
_HAS_CONTENT = _PURGED_AT.is_(None) | (_CONVERSATIONS.c.last_activity_at > _PURGED_AT)


def of_conversation(session: Session, conversation_id: str) -> Channels:
    return _of_roots(session, [conversation_id])


def of_review_item(session: Session, item_id: str) -> Channels:
    """The channels of the Conversations that hear its answer."""
    links = rows.table(ReviewLinkRecord)
    return _of_roots(session, sa.select(links.c.conversation_id).filter_by(item_id=item_id))


def of_dispatch(session: Session, dispatch_id: str) -> Channels:
    dispatches = rows.table(DispatchRecord)
    return _of_roots(session, sa.select(dispatches.c.conversation_id).filter_by(dispatch_id=dispatch_id))


def of_task(session: Session, task_id: str) -> Channels:
    return _channels(session, _TASKS, _TASKS.c.task_id == task_id)


def of_person(session: Session, person_id: str | None) -> Channels:
    """The private channels whose content a list may hold for this person."""
    took_part = sa.select(_PARTICIPANTS.c.conversation_id).where(_PARTICIPANTS.c.person_id == person_id)
    has_conversation = sa.exists().where(_CONVERSATIONS.c.channel_id == _CHANNELS.c.channel_id, _HAS_CONTENT)
    has_task = sa.exists().where(_TASKS.c.channel_id == _CHANNELS.c.channel_id)
    seen_in = channels.last_seen_in(person_id).where(has_conversation | has_task)
    found = _channels(session, _CONVERSATIONS, _CONVERSATIONS.c.conversation_id.in_(took_part), _HAS_CONTENT)
    found |= _channels(session, _TASKS, _TASKS.c.creator_id == person_id)
    private = [channel_id for channel_id, is_private in found.items() if is_private]
    return dict.fromkeys([*private, *session.connection.scalars(seen_in)], True)


def every_channel(session: Session) -> Channels:
    return _channels(session, _CONVERSATIONS, _HAS_CONTENT) | _channels(session, _TASKS)


def every_person(session: Session) -> list[str]:
    """Those who hold a token, a login, a connection, an active task or a Watch."""
    tokens, logins, people = rows.table(TokenRecord), rows.table(LoginRecord), rows.table(PersonRecord)
    holders = sa.union(
        sa.select(tokens.c.person_id).where(tokens.c.revoked_at.is_(None)),
        sa.select(logins.c.person_id).where(logins.c.expires_at > session.now),
        sa.select(rows.table(GrantRecord).c.holder_id),
        sa.select(_TASKS.c.creator_id).filter_by(status="active"),
        sa.select(_WATCHES.c.creator_id).where(_WATCHES.c.expires_at > session.now),
    )
    return list(session.connection.scalars(sa.select(people.c.person_id).where(people.c.person_id.in_(holders))))


def authors_in(session: Session, channel_id: str) -> set[str]:
    """The people who have an active task or a Watch in a channel."""
    of_tasks = sa.select(_TASKS.c.creator_id).filter_by(channel_id=channel_id, status="active")
    of_watches = sa.select(_WATCHES.c.creator_id).join(_CONVERSATIONS).where(_CONVERSATIONS.c.channel_id == channel_id)
    return set(filter(None, session.connection.scalars(sa.union(of_tasks, of_watches))))


def is_private(session: Session, channel_id: str) -> bool:
    """Whether the channel has a private Conversation or task."""
    tables = (_CONVERSATIONS, _TASKS)
    return any(_channels(session, table, table.c.channel_id == channel_id).get(channel_id) for table in tables)


def _of_roots(session: Session, conversation_ids: Collection[str] | sa.Select[Any]) -> Channels:
    member = _CONVERSATIONS.alias()
    root_id = sa.func.coalesce(member.c.parent_conversation_id, member.c.conversation_id)
    roots = sa.select(root_id).where(member.c.conversation_id.in_(conversation_ids))
    return _channels(session, _CONVERSATIONS, _CONVERSATIONS.c.conversation_id.in_(roots))


def _channels(session: Session, table: sa.Table, *where: sa.ColumnElement[bool]) -> Channels:
    statement = sa.select(table.c.channel_id, table.c.visibility).where(table.c.channel_id.is_not(None), *where)
    found = session.connection.execute(statement.distinct())
    return {channel_id: visibility != "public" for channel_id, visibility in found}
