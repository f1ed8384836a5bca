"""Finds the tasks, Watches and Conversations that are affected when a person leaves the team or a private channel."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from junior.contract import WatchRecord
from junior.store.db import Session, rows
from junior.store.slack import channels
from junior.store.tables import ConversationRow, ParticipantRow, TaskRow, WatchRow


class Affected(NamedTuple):
    tasks: sa.ColumnElement[bool]
    watches: sa.ColumnElement[bool]
    conversations: sa.ColumnElement[bool]


def from_team(person_id: str, spared_channel_ids: Collection[str] = ()) -> Affected:
    roots = sa.select(ParticipantRow.conversation_id).where(ParticipantRow.person_id == person_id)
    if spared_channel_ids:
        root = aliased(ConversationRow)
        spared = sa.select(root.conversation_id).where(root.channel_id.in_(spared_channel_ids))
        roots = roots.where(ParticipantRow.conversation_id.not_in(spared))
    trees = ConversationRow.conversation_id.in_(roots) | ConversationRow.parent_conversation_id.in_(roots)
    return Affected(TaskRow.creator_id == person_id, WatchRow.creator_id == person_id, trees)


def from_channel(channel_id: str) -> Affected:
    members = channels.people_in(channel_id)
    is_here = (ConversationRow.channel_id == channel_id) & ConversationRow.visibility.is_distinct_from("public")
    conversation_ids = sa.select(ConversationRow.conversation_id).where(is_here)
    return Affected(
        (TaskRow.channel_id == channel_id) & (TaskRow.visibility == "private") & TaskRow.creator_id.not_in(members),
        WatchRow.conversation_id.in_(conversation_ids) & WatchRow.creator_id.not_in(members),
        is_here,
    )


def remaining_members(session: Session, channel_id: str) -> set[str]:
    return set(session.connection.scalars(channels.people_in(channel_id)))


def pause_tasks(session: Session, affected: Affected, reason: str) -> None:
    active = (TaskRow.status == "active", TaskRow.creator_id.is_not(None), affected.tasks)
    rows.update_where(session, {TaskRow.status: "paused", TaskRow.reason: reason, TaskRow.next_run_at: None}, *active)


def watches(session: Session, affected: Affected) -> list[WatchRecord]:
    has_creator = WatchRow.creator_id.is_not(None)
    return rows.where(session, WatchRecord, has_creator, affected.watches, order_by=[WatchRow.conversation_id])


def change_creator(session: Session, old_id: str, new_id: str) -> None:
    for column in (TaskRow.creator_id, WatchRow.creator_id):
        rows.update_where(session, {column: new_id}, column == old_id)
