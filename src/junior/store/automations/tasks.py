"""Scheduled tasks and Event tasks, their runs, and the Events that wait for one."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from junior.contract import (
    ConversationRecord,
    Event,
    EventRecord,
    EventTaskSource,
    HeldEventRecord,
    ScheduledTaskSource,
    TaskRecord,
    TaskRunRecord,
)
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, mailbox, turns
from junior.store.db import paging, rows
from junior.store.db.session import Session

Kind = Literal["scheduled", "event"]

_ALL = rows.table(TaskRecord)
_RUNS = rows.table(TaskRunRecord)
_HELD = rows.table(HeldEventRecord)
_EVENTS = rows.table(EventRecord)

DUE = (
    sa.select(_ALL.c.task_id)
    .where(_ALL.c.next_run_at.is_not(None), _ALL.c.next_run_at <= sa.bindparam("now"))
    .order_by(_ALL.c.next_run_at)
    .limit(100)
)
FOLLOWING = (
    _ALL.select()
    .where(_ALL.c.resource.is_not(None), _ALL.c.resource.in_(sa.bindparam("resources", expanding=True)))
    .order_by(_ALL.c.task_id)
    .with_for_update(key_share=True)
)
_LOCK = _ALL.select().where(_ALL.c.task_id == sa.bindparam("id")).with_for_update(key_share=True)


def lock(session: Session, task_id: str) -> TaskRecord | None:
    return rows.first(session, TaskRecord, _LOCK, id=task_id)


def due(session: Session, but: Collection[str] = ()) -> list[str]:
    statement = DUE.where(_ALL.c.task_id.not_in(but)) if but else DUE
    return list(session.connection.scalars(statement, {"now": session.now}))


def following(session: Session, resources: Collection[str]) -> list[TaskRecord]:
    """The Event tasks on any of those resources, locked."""
    return rows.select(session, TaskRecord, FOLLOWING, resources=list(resources))


def set_aside(session: Session, task_id: str) -> None:
    """The row is not read, since it may be the bad one."""
    session.connection.execute(_ALL.update().where(_ALL.c.task_id == task_id), {"next_run_at": None})


def cancel_runs(session: Session, task_id: str, *, except_turn_id: str | None = None) -> None:
    """Cancel the unfinished work of a task's runs. What people have asked in those Conversations goes on."""
    its_runs = sa.select(_RUNS.c.conversation_id).where(_RUNS.c.task_id == task_id)
    from_task = ScheduledTaskSource | EventTaskSource
    for conversation_id in turns.at_work(session, rows.table(ConversationRecord).c.conversation_id.in_(its_runs)):
        conversations.lock(session, conversation_id)
        for entry in mailbox.new_work(session, conversation_id)[:1]:  # a run's input is its Conversation's first
            if isinstance(entry.source, from_task):
                turns.start_to_cancel(session, entry)
        for turn in turns.unfinished(session, conversation_id):
            if isinstance(turn.source, from_task) and turn.turn_id != except_turn_id:
                turns.cancel_one(session, turn)


def delete(session: Session, task: TaskRecord, *, by_turn_id: str | None = None) -> None:
    """Delete a task, and cancel its unfinished runs. A run that deletes its own task may finish."""
    cancel_runs(session, task.task_id, except_turn_id=by_turn_id)
    for table in (_HELD, _RUNS, _ALL):
        session.connection.execute(table.delete().where(table.c.task_id == task.task_id))


def page(session: Session, caller: Caller, kind: Kind, asked: paging.Page) -> tuple[list[TaskRecord], str | None]:
    of_kind = _ALL.c.schedule.is_not(None) if kind == "scheduled" else _ALL.c.schedule.is_(None)
    return paging.by_time(session, TaskRecord, asked, _ALL.c.created_at, of_kind, access.may_see_task(caller))


def around(session: Session, channel_id: str | None, creator_id: str | None, most: int) -> list[TaskRecord]:
    """The newest tasks that are aimed at that channel or were made by that person."""
    either = sa.or_(_ALL.c.channel_id == channel_id, _ALL.c.creator_id == creator_id)
    return rows.select(session, TaskRecord, _ALL.select().where(either).order_by(_ALL.c.created_at.desc()).limit(most))


def run_page(session: Session, task_id: str, asked: paging.Page) -> tuple[list[TaskRunRecord], str | None]:
    return paging.by_time(session, TaskRunRecord, asked, _RUNS.c.created_at, _RUNS.c.task_id == task_id)


def run_times(session: Session, task_id: str, most: int) -> list[datetime]:
    """Newest first."""
    statement = sa.select(_RUNS.c.created_at).where(_RUNS.c.task_id == task_id).order_by(_RUNS.c.created_at.desc())
    return list(session.connection.scalars(statement.limit(most)))


def take_held(session: Session, task_id: str, most: int) -> tuple[list[Event], int]:
    """The newest Events that wait for a task, oldest first, and how many waited in all."""
    its = _HELD.c.task_id == task_id
    newest = _EVENTS.select().join(_HELD).where(its).order_by(_EVENTS.c.created_at.desc()).limit(most)
    events = [record.event for record in rows.select(session, EventRecord, newest) if record.event]
    return events[::-1], session.connection.execute(_HELD.delete().where(its)).rowcount
