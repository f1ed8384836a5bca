"""Finds the people and channels that stored data depends on, and that are therefore worth confirming with Slack."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from junior import locations
from junior.store.db import Session
from junior.store.slack import channels
from junior.store.tables import (
    ChannelRow,
    ConversationRow,
    DispatchRow,
    GrantRow,
    LoginRow,
    ParticipantRow,
    PersonRow,
    ReviewLinkRow,
    TaskRow,
    TokenRow,
    WatchRow,
)

ChannelPrivacy = dict[str, bool]
"""Channels by id, each with whether it is stored as private."""


_PURGED_AT = ConversationRow.transcript_purged_at
_HAS_CONTENT = _PURGED_AT.is_(None) | (ConversationRow.last_activity_at > _PURGED_AT)
_NAMED = aliased(ConversationRow)
_ROOT_IDS = sa.select(sa.func.coalesce(_NAMED.parent_conversation_id, _NAMED.conversation_id))


def channels_of_conversation(session: Session, conversation_id: str) -> ChannelPrivacy:
    return _root_channels(session, [conversation_id])


def channels_of_review_item(session: Session, item_id: str) -> ChannelPrivacy:
    """The channels of the Conversations that get the item's answer."""
    return _root_channels(session, sa.select(ReviewLinkRow.conversation_id).where(ReviewLinkRow.item_id == item_id))


def channels_of_dispatch(session: Session, dispatch_id: str) -> ChannelPrivacy:
    return _root_channels(session, sa.select(DispatchRow.conversation_id).where(DispatchRow.dispatch_id == dispatch_id))


def channels_of_task(session: Session, task_id: str) -> ChannelPrivacy:
    return _channels(session, TaskRow, TaskRow.task_id == task_id)


def channels_of_person(session: Session, person_id: str | None) -> ChannelPrivacy:
    """The private channels whose content a list may hold for this person."""
    took_part = sa.select(ParticipantRow.conversation_id).where(ParticipantRow.person_id == person_id)
    has_conversation = sa.exists().where(ConversationRow.channel_id == ChannelRow.channel_id, _HAS_CONTENT)
    has_task = sa.exists().where(TaskRow.channel_id == ChannelRow.channel_id)
    seen_in = channels.last_seen_in(person_id).where(has_conversation | has_task)
    found = _channels(session, ConversationRow, ConversationRow.conversation_id.in_(took_part), _HAS_CONTENT)
    found |= _channels(session, TaskRow, TaskRow.creator_id == person_id)
    private = [channel_id for channel_id, is_private in found.items() if is_private]
    return dict.fromkeys([*private, *session.connection.scalars(seen_in)], True)


def all_channels(session: Session) -> ChannelPrivacy:
    return _channels(session, ConversationRow, _HAS_CONTENT) | _channels(session, TaskRow)


def all_people(session: Session) -> list[str]:
    """The people who hold a token, a login, a connection, an active task or a Watch."""
    holders: sa.CompoundSelect[str | None] = sa.union(
        sa.select(TokenRow.person_id).where(TokenRow.revoked_at.is_(None)),
        sa.select(LoginRow.person_id).where(LoginRow.expires_at > session.now),
        sa.select(GrantRow.holder_id),
        sa.select(TaskRow.creator_id).where(TaskRow.status == "active"),
        sa.select(WatchRow.creator_id).where(WatchRow.expires_at > session.now),
    )
    return list(session.connection.scalars(sa.select(PersonRow.person_id).where(PersonRow.person_id.in_(holders))))


def authors_in(session: Session, channel_id: str) -> set[str]:
    """The people who have an active task or a Watch in a channel."""
    of_tasks = sa.select(TaskRow.creator_id).where(TaskRow.channel_id == channel_id, TaskRow.status == "active")
    of_watches = sa.select(WatchRow.creator_id).join(ConversationRow).where(ConversationRow.channel_id == channel_id)
    return set(filter(None, session.connection.scalars(sa.union(of_tasks, of_watches))))


def is_private(session: Session, channel_id: str) -> bool:
    """Whether the channel has a private Conversation or task."""
    tables = (ConversationRow, TaskRow)
    return any(_channels(session, table, table.channel_id == channel_id).get(channel_id) for table in tables)


def _root_channels(session: Session, conversation_ids: Collection[str] | sa.Select[Any]) -> ChannelPrivacy:
    roots = _ROOT_IDS.where(_NAMED.conversation_id.in_(conversation_ids))
    return _channels(session, ConversationRow, ConversationRow.conversation_id.in_(roots))


def _channels(
    session: Session, table: type[ConversationRow | TaskRow], *where: sa.ColumnElement[bool]
) -> ChannelPrivacy:
    statement = sa.select(table.channel_id, table.visibility).where(table.channel_id.is_not(None), *where)
    in_slack = ~table.channel_id.startswith(locations.REPOSITORY_PREFIX, autoescape=True)
    found = session.connection.execute(statement.where(in_slack).distinct())
    return {channel_id: visibility != "public" for channel_id, visibility in found if channel_id}
