"""Runs tasks. Each run is a new Conversation at the task's Destination, acting for its creator."""

from datetime import datetime, timedelta

import structlog
from cronsim import CronSimError

from junior.automations import destinations
from junior.automations.tasks import schedules, tasks
from junior.contract import (
    CronSchedule,
    EventRecord,
    EventTaskSource,
    HeldEventRecord,
    InboundMessage,
    ScheduledTaskSource,
    Source,
    TaskInput,
    TaskInstructions,
    TaskRecord,
    TaskRun,
    TaskRunPage,
    TaskRunRecord,
)
from junior.store.access import Caller
from junior.store.automations import tasks as stored_tasks
from junior.store.conversations import conversations, mailbox, turns
from junior.store.db import BadRecord, Database, NewerRecord, Page, Session, ids, rows
from junior.store.people import people
from junior.store.slack import accounts
from junior.text import timezones

log = structlog.get_logger(__name__)

_RUNS_PER_HOUR = 10
_BUDGET_WAIT = timedelta(seconds=30)
_EVENTS_PER_RUN = 100
_TEXT_PER_RUN = 100_000


async def start_due(database: Database, skipped: set[str]) -> None:
    """Start every task that is due. Workers may do this at once: a task's row is locked while its run is stored.

    A task that a later release wrote joins `skipped`, and stays due for a newer worker.
    """
    while due := await database.read(stored_tasks.due, skipped):
        for task_id in due:
            try:
                await database.write(_start_if_due, task_id)
            except NewerRecord as error:
                log.warning("A task is left for a newer worker", task_id=task_id, cause=str(error))
                skipped.add(task_id)
            except (BadRecord, CronSimError, ValueError) as error:
                log.error("A task is set aside until it is changed", task_id=task_id, cause=str(error))
                await database.write(stored_tasks.set_aside, task_id)


def start_now(session: Session, caller: Caller, task_id: str, key: str | None = None) -> TaskRun:
    """Run a Scheduled task now, as the caller and not as its creator. A repeated key returns the first run."""
    stored_tasks.lock(session, task_id)
    task = tasks.get_to_change(session, caller, task_id, "scheduled")
    conversation_id = conversation_id_for(task.task_id, key)
    if earlier := conversations.find(session, conversation_id):
        return TaskRun(conversation_id=conversation_id, created_at=earlier.created_at)
    _start_scheduled(session, task, caller.person_id, session.now, conversation_id)
    tasks.record(session, "task.started", caller.person_id, task)
    return TaskRun(conversation_id=conversation_id, created_at=session.now)


def conversation_id_for(task_id: str, key: str | None) -> str:
    """The id of the run that `start_now` starts for that key."""
    return ids.keyed("c", key, task_id)


def start_for_event(session: Session, task: TaskRecord, event: EventRecord) -> None:
    """Run an Event task for an Event or, if it has had its runs for this hour, hold the Event back."""
    rows.insert(session, HeldEventRecord(task_id=task.task_id, event_id=event.event_id))
    _start_held(session, task)


def page(session: Session, task: TaskRecord, asked: Page) -> TaskRunPage:
    records, cursor = stored_tasks.run_page(session, task.task_id, asked)
    items, bad = [], []
    for run in records:
        try:
            turn = turns.first(session, run.conversation_id)
        except BadRecord as error:
            bad.append(str(error))
            continue
        status = turn.status if turn else None
        items.append(TaskRun(conversation_id=run.conversation_id, created_at=run.created_at, status=status))
    return TaskRunPage(items=items, next_cursor=cursor, unreadable=bad or None)


def _is_held_by_budget(session: Session, task: TaskRecord) -> bool:
    """Whether the last run waits for a budget. More runs would only queue behind it, and all go on at once."""
    return stored_tasks.has_held_turn(session, task.last_conversation_id)


def _start_if_due(session: Session, task_id: str) -> None:
    task = stored_tasks.lock(session, task_id)
    if not (task and task.next_run_at and task.next_run_at <= session.now):
        return
    if task.schedule is None:
        _start_held(session, task)
        return
    due = schedules.newest_due(task.schedule, task.next_run_at, session.now)
    following = schedules.next_run(task.schedule, session.now)
    reason = None if due else "A run was skipped, since it was over 24 hours late"
    if following and _is_held_by_budget(session, task):
        due, reason = None, "A run was skipped, since the one before it waits for a budget"
    task = rows.update(
        session, task, next_run_at=following, status="active" if following else "finished", reason=reason
    )
    if due and not rows.get(session, TaskRunRecord, run_id := f"task:{task_id}:{due:%Y%m%dT%H%M%S%f}"):
        _start_scheduled(session, task, task.creator_id, due, run_id)


def _start_scheduled(
    session: Session, task: TaskRecord, actor_id: str | None, due: datetime, conversation_id: str
) -> None:
    zone = timezones.parse((task.schedule.timezone if isinstance(task.schedule, CronSchedule) else None) or "UTC")
    times = {"due": due, "last run": task.last_run_at}
    details = [f"{name}: {at.astimezone(zone).isoformat(timespec='seconds')}" for name, at in times.items() if at]
    job = TaskInput(
        type="task",
        text=task.instructions,
        about=f"task:{task.task_id}",
        orders=[_instructions(session, task)],
        details=details,
    )
    source = ScheduledTaskSource(kind="scheduled_task", task_id=task.task_id)
    _start(session, task, actor_id, conversation_id, source, job)


def _start_held(session: Session, task: TaskRecord) -> None:
    recent = stored_tasks.run_times(session, task.task_id, _RUNS_PER_HOUR)
    if len(recent) == _RUNS_PER_HOUR and (free_at := recent[-1] + timedelta(hours=1)) > session.now:
        rows.update(session, task, next_run_at=free_at)
        return
    if _is_held_by_budget(session, task):
        rows.update(session, task, next_run_at=session.now + _BUDGET_WAIT)
        return
    task = rows.update(session, task, next_run_at=None)
    held, count = stored_tasks.take_held(session, task.task_id, _EVENTS_PER_RUN)
    if not held:
        return
    room = _TEXT_PER_RUN // len(held)
    events = [rows.changed(each, text=each.text and each.text[:room]) for each in held]
    job = TaskInput(
        type="task",
        text="\n\n".join([task.instructions, *(f"{event.summary} ({event.resource})" for event in events)]),
        about=events[0].resource if len(events) == 1 else task.resource or "",
        orders=[_instructions(session, task)],
        details=[f"older events left out: {count - len(held)}"] if count > len(held) else None,
        events=events,
    )
    _start(session, task, task.creator_id, ids.new("c"), EventTaskSource(kind="event_task", task_id=task.task_id), job)


def _instructions(session: Session, task: TaskRecord) -> TaskInstructions:
    return TaskInstructions(instructions=task.instructions, created_by=accounts.label(session, task.creator_id))


def _start(
    session: Session, task: TaskRecord, actor_id: str | None, conversation_id: str, source: Source, job: TaskInput
) -> None:
    place = destinations.Place(task.destination, task.visibility, task.channel_name)
    destinations.start_conversation(session, conversation_id, place, actor_id, task.instructions)
    inbound = InboundMessage(source=source, actor=people.actor(session, actor_id), input=job)
    mailbox.admit(session, conversation_id, inbound)
    rows.insert(session, TaskRunRecord(conversation_id=conversation_id, task_id=task.task_id, created_at=session.now))
    rows.update(session, task, last_run_at=session.now, last_conversation_id=conversation_id)
