"""Finds the tasks, Watches and Conversations that are affected when a person leaves the team or a private channel."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from junior.contract import WatchRecord
from junior.store.db import Session, rows
from junior.store.slack import channels
from junior.store.tables import ConversationRow, DispatchRow, ParticipantRow, TaskRow, WatchRow


class Affected(NamedTuple):
    tasks: sa.ColumnElement[bool]
    watches: sa.ColumnElement[bool]
    conversations: sa.ColumnElement[bool]
    dispatches: sa.ColumnElement[bool]
    """The Conversations of their dispatches, whose Turns have no Actor."""


def from_team(person_id: str, spared_channel_ids: Collection[str] = ()) -> Affected:
    roots = sa.select(ParticipantRow.conversation_id).where(ParticipantRow.person_id == person_id)
    if spared_channel_ids:
        root = aliased(ConversationRow)
        spared = sa.select(root.conversation_id).where(root.channel_id.in_(spared_channel_ids))
        roots = roots.where(ParticipantRow.conversation_id.not_in(spared))
    trees = ConversationRow.conversation_id.in_(roots) | ConversationRow.parent_conversation_id.in_(roots)
    sent = ConversationRow.conversation_id.in_(
        sa.select(DispatchRow.conversation_id).where(DispatchRow.creator_id == person_id)
    )
    return Affected(TaskRow.creator_id == person_id, WatchRow.creator_id == person_id, trees, sent)


def from_channel(channel_id: str) -> Affected:
    members = channels.people_in(channel_id)
    is_here = (ConversationRow.channel_id == channel_id) & ConversationRow.visibility.is_distinct_from("public")
    conversation_ids = sa.select(ConversationRow.conversation_id).where(is_here)
    return Affected(
        (TaskRow.channel_id == channel_id) & (TaskRow.visibility == "private") & TaskRow.creator_id.not_in(members),
        WatchRow.conversation_id.in_(conversation_ids) & WatchRow.creator_id.not_in(members),
        is_here,
        sa.false(),
    )


def remaining_members(session: Session, channel_id: str) -> set[str]:
    return set(session.connection.scalars(channels.people_in(channel_id)))


def pause_tasks(session: Session, affected: Affected, reason: str) -> Sequence[tuple[str, str | None]]:
    """Returns the id and the creator of each task that it paused."""
    active = (TaskRow.status == "active", TaskRow.creator_id.is_not(None), affected.tasks)
    paused = {TaskRow.status: "paused", TaskRow.reason: reason, TaskRow.next_run_at: None}
    statement = sa.update(TaskRow).where(*active).values(paused).returning(TaskRow.task_id, TaskRow.creator_id)
    return session.connection.execute(statement).tuples().all()


def watches(session: Session, affected: Affected) -> list[WatchRecord]:
    has_creator = WatchRow.creator_id.is_not(None)
    return rows.where(session, WatchRecord, has_creator, affected.watches, order_by=[WatchRow.conversation_id])


def change_creator(session: Session, old_id: str, new_id: str) -> tuple[list[str], list[str]]:
    """Returns the ids of the tasks, and those of the Watches."""
    task_ids = rows.scalars(session, TaskRow.task_id, TaskRow.creator_id == old_id)
    watch_ids = rows.scalars(session, WatchRow.watch_id, WatchRow.creator_id == old_id)
    for column in (TaskRow.creator_id, WatchRow.creator_id):
        rows.update_where(session, {column: new_id}, column == old_id)
    return task_ids, watch_ids
