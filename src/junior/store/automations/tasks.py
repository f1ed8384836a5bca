"""Scheduled tasks and Event tasks, their runs, and the Events that wait for one."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from junior import sources
from junior.contract import Event, EventRecord, TaskRecord, TaskRunRecord
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, mailbox, turn_states, turns
from junior.store.db import Session, paging, rows
from junior.store.tables import ConversationRow, EventRow, HeldEventRow, TaskRow, TaskRunRow, TurnRow

Kind = Literal["scheduled", "event"]


def lock(session: Session, task_id: str) -> TaskRecord | None:
    statement = sa.select(TaskRow).where(TaskRow.task_id == task_id)
    return rows.first(session, TaskRecord, statement.with_for_update(key_share=True))


def due(session: Session, excluded: Collection[str] = ()) -> list[str]:
    is_due = TaskRow.next_run_at.is_not(None) & (TaskRow.next_run_at <= session.now)
    is_wanted = TaskRow.task_id.not_in(excluded) if excluded else sa.true()
    return rows.scalars(session, TaskRow.task_id, is_due, is_wanted, order_by=[TaskRow.next_run_at], limit=100)


def following(session: Session, resources: Collection[str]) -> list[TaskRecord]:
    """The Event tasks on any of those resources, locked."""
    statement = sa.select(TaskRow).where(TaskRow.resource.is_not(None), TaskRow.resource.in_(resources))
    return rows.select(session, TaskRecord, statement.order_by(TaskRow.task_id).with_for_update(key_share=True))


def set_aside(session: Session, task_id: str) -> None:
    """Stop scheduling a task. Its row is not read, since that may be the bad one."""
    rows.update_where(session, {TaskRow.next_run_at: None}, TaskRow.task_id == task_id)


def cancel_runs(session: Session, task_id: str, *, except_turn_id: str | None = None) -> None:
    """Cancel the unfinished work of a task's runs. What people have asked in those Conversations goes on."""
    its_runs = sa.select(TaskRunRow.conversation_id).where(TaskRunRow.task_id == task_id)
    for conversation_id in turns.at_work(session, ConversationRow.conversation_id.in_(its_runs)):
        conversations.lock(session, conversation_id)
        for entry in mailbox.new_work(session, conversation_id)[:1]:  # a run's input is its Conversation's first
            if sources.task_id(entry.source):
                turn_states.start_to_cancel(session, entry)
        for turn in turns.unfinished(session, conversation_id):
            if sources.task_id(turn.source) and turn.turn_id != except_turn_id:
                turn_states.cancel(session, turn)


def delete(session: Session, task: TaskRecord, *, by_turn_id: str | None = None) -> None:
    """Delete a task, and cancel its unfinished runs. A run that deletes its own task may finish."""
    cancel_runs(session, task.task_id, except_turn_id=by_turn_id)
    for table in (HeldEventRow, TaskRunRow, TaskRow):
        rows.delete_where(session, table, table.task_id == task.task_id)


def page(session: Session, caller: Caller, kind: Kind, asked: paging.Page) -> tuple[list[TaskRecord], str | None]:
    of_kind = TaskRow.schedule.is_not(None) if kind == "scheduled" else TaskRow.schedule.is_(None)
    return paging.by_time(session, TaskRecord, asked, TaskRow.created_at, of_kind, access.may_see_task(caller))


def of_channel_or_creator(
    session: Session, channel_id: str | None, creator_id: str | None, limit: int
) -> list[TaskRecord]:
    """The newest tasks that post to that channel or were made by that person."""
    either = sa.or_(TaskRow.channel_id == channel_id, TaskRow.creator_id == creator_id)
    return rows.where(session, TaskRecord, either, order_by=[TaskRow.created_at.desc()], limit=limit)


def run_page(session: Session, task_id: str, asked: paging.Page) -> tuple[list[TaskRunRecord], str | None]:
    return paging.by_time(session, TaskRunRecord, asked, TaskRunRow.created_at, TaskRunRow.task_id == task_id)


def run_times(session: Session, task_id: str, limit: int) -> list[datetime]:
    """When a task's last runs began, newest first."""
    began_at = TaskRunRow.created_at
    return rows.scalars(session, began_at, TaskRunRow.task_id == task_id, order_by=[began_at.desc()], limit=limit)


def has_held_turn(session: Session, conversation_id: str | None) -> bool:
    return rows.exists(session, TurnRow.conversation_id == conversation_id, TurnRow.held_at.is_not(None))


def take_held(session: Session, task_id: str, limit: int) -> tuple[list[Event], int]:
    """The newest Events that wait for a task, oldest first, and how many waited in all."""
    of_task = HeldEventRow.task_id == task_id
    newest = sa.select(EventRow).join(HeldEventRow).where(of_task).order_by(EventRow.created_at.desc()).limit(limit)
    events = [record.event for record in rows.select(session, EventRecord, newest) if record.event]
    return events[::-1], rows.delete_where(session, HeldEventRow, of_task)
