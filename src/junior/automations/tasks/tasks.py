"""Making, changing and showing Scheduled tasks and Event tasks, for the API and the tools alike."""

from collections.abc import Sequence
from typing import TypeVar

from junior import locations
from junior.automations import departures, idempotency, resources
from junior.automations.destinations import Place
from junior.automations.tasks import schedules
from junior.contract import (
    AuditAction,
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    EventTask,
    Location,
    ScheduledTask,
    TaskRecord,
)
from junior.errors import Invalid
from junior.store import access, audit
from junior.store.access import Caller, ChangeTask, SeeTask, StopTask
from junior.store.automations import tasks
from junior.store.conversations.conversations import NotFound
from junior.store.db import Session, ids, rows
from junior.store.github import issues
from junior.store.people import people
from junior.store.slack import accounts

View = TypeVar("View", ScheduledTask, EventTask)


def create(
    session: Session, caller: Caller, asked: CreateScheduledTask | CreateEventTask, place: Place, timezone: str
) -> TaskRecord:
    task_id = ids.keyed("s", asked.idempotency_key, caller.person_id)
    if earlier := rows.get(session, TaskRecord, task_id):  # its time may have passed since
        return idempotency.require_same(earlier, asked)
    task = TaskRecord(
        task_id=task_id,
        instructions=asked.instructions,
        destination=place.destination,
        channel_id=locations.channel_id(place.destination),
        channel_name=place.channel_name,
        visibility=place.visibility,
        status="active",
        creator_id=caller.person_id,
        created_at=session.now,
        request_digest=idempotency.digest(asked),
    )
    task = _with_trigger(session, task, asked, timezone)
    _require_follower(session, caller, task)
    access.hold(session, caller)
    if rows.insert_if_new(session, task):
        record(session, "task.created", caller.person_id, task, "scheduled" if task.schedule else "event")
    return idempotency.require_same(get(session, caller, task_id), asked)


def get(session: Session, caller: Caller, task_id: str, kind: tasks.Kind | None = None) -> TaskRecord:
    """Return a task, or raise `NotFound`: to someone who may not see it, a task does not exist."""
    task = _find(session, task_id, kind)
    if not access.may(session, caller, SeeTask(task)):
        raise NotFound("task")
    return task


def get_to_change(session: Session, caller: Caller, task_id: str, kind: tasks.Kind | None = None) -> TaskRecord:
    task = get(session, caller, task_id, kind)
    access.require(session, caller, ChangeTask(task))
    return task


def get_to_stop(session: Session, caller: Caller, task_id: str, kind: tasks.Kind | None = None) -> TaskRecord:
    """A task that the caller may pause or delete, though perhaps not see."""
    task = _find(session, task_id, kind)
    return task if access.may(session, caller, StopTask(task)) else get_to_change(session, caller, task_id, kind)


def change(
    session: Session,
    caller: Caller,
    task_id: str,
    asked: ChangeScheduledTask | ChangeEventTask,
    place: Place | None,
    timezone: str,
    confirmed: Place | None = None,
) -> TaskRecord:
    """Change a task. Whoever changes its `_definition` becomes its Actor, so nobody acts as another.

    `place` moves it. `confirmed` is what its provider has just said of the Destination that it has.
    """
    access.hold(session, caller)
    tasks.lock(session, task_id)
    kind: tasks.Kind = "scheduled" if isinstance(asked, ChangeScheduledTask) else "event"
    task = (get_to_stop if is_pause_only(asked) and not place else get_to_change)(session, caller, task_id, kind)
    changed = rows.changed(task, instructions=asked.instructions or task.instructions)
    if place:
        changed = rows.changed(changed, **vars(place), channel_id=locations.channel_id(place.destination))
    if asked.paused is False and task.status == "paused":
        changed = _resumed(
            session, changed, rescheduled=bool(isinstance(asked, ChangeScheduledTask) and asked.schedule)
        )
        if confirmed and (task.reason, task.destination) == (issues.TURNED_PUBLIC, confirmed.destination):
            changed = rows.changed(changed, visibility=confirmed.visibility)
    changed = _with_trigger(session, changed, asked, timezone)
    if _definition(changed) != _definition(task):
        _require_follower(session, caller, changed)
        changed = rows.changed(changed, creator_id=caller.person_id)
    if asked.paused or changed.status == "paused":
        changed = rows.changed(changed, status="paused", next_run_at=None)
    elif cause := _why_actor_is_absent(session, changed):
        raise Invalid(f"{cause}. To take the task over, change its instructions.")
    _record_change(session, caller, task, changed)
    return rows.save(session, task, changed)


def delete(
    session: Session, caller: Caller, task_id: str, kind: tasks.Kind | None = None, *, by_turn_id: str | None = None
) -> None:
    tasks.lock(session, task_id)
    task = get_to_stop(session, caller, task_id, kind)
    tasks.delete(session, task, by_turn_id=by_turn_id)
    record(session, "task.deleted", caller.person_id, task)


def record(
    session: Session, action: AuditAction, actor_id: str | None, task: TaskRecord, detail: str | None = None
) -> None:
    audit.add(session, action, actor_id, person_id=task.creator_id, object_id=task.task_id, detail=detail)


def is_pause_only(asked: ChangeScheduledTask | ChangeEventTask) -> bool:
    return asked == type(asked)(paused=True)


def pause_for_lost_destination(session: Session, task_id: str, location: Location, cause: str) -> None:
    """Pause a task whose Destination takes no more posts, unless the task was moved while its run was at work."""
    task = tasks.lock(session, task_id)
    if task and task.status != "paused" and task.destination == locations.as_destination(location):
        reason = f"Its Destination takes no posts: {cause}"
        rows.update(
            session, task, status="paused" if task.status == "active" else task.status, reason=reason, next_run_at=None
        )
        if task.status == "active":
            record(session, "task.paused", None, task, "its Destination takes no posts")


def views(session: Session, shape: type[View], records: Sequence[TaskRecord]) -> list[View]:
    creators = people.actors(session, (task.creator_id for task in records))
    return [rows.convert(task, shape, creator=creators.get(task.creator_id)) for task in records]


def view(session: Session, caller: Caller, task: TaskRecord) -> ScheduledTask | EventTask:
    """A task as the API shows it. Someone who may only stop it gets placeholders for what, where and for whom."""
    is_hidden = not access.may(session, caller, SeeTask(task))
    task = _redacted(task) if is_hidden else task
    whole = views(session, ScheduledTask, [task])[0] if task.schedule else views(session, EventTask, [task])[0]
    return whole.model_copy(update={"redacted": True}) if is_hidden else whole


def _find(session: Session, task_id: str, kind: tasks.Kind | None) -> TaskRecord:
    task = rows.get(session, TaskRecord, task_id)
    if task is None or kind not in (None, "scheduled" if task.schedule else "event"):
        raise NotFound("task")
    return task


def _record_change(session: Session, caller: Caller, old: TaskRecord, new: TaskRecord) -> None:
    fields = ("instructions", "destination", "schedule", "resource", "events")
    if edited := [name for name in fields if name in rows.differences(old, new)]:
        record(session, "task.changed", caller.person_id, old, ", ".join(edited))
    if (old.status == "paused") != (new.status == "paused"):
        record(session, "task.paused" if new.status == "paused" else "task.resumed", caller.person_id, new)


def _require_follower(session: Session, caller: Caller, task: TaskRecord) -> None:
    if task.resource:
        access.require(session, caller, access.Follow(task.resource, task.channel_id))
        access.require(session, caller, access.FollowHere(task.destination, task.visibility, task.resource))


def _definition(task: TaskRecord) -> tuple[object, ...]:
    """What a task does, where, and on which Events. Whitespace is ignored, since a form changes line ends."""
    return task.instructions.split(), task.destination, task.resource, set(task.events or [])


def _why_actor_is_absent(session: Session, task: TaskRecord) -> str | None:
    """Why the task cannot act for its Actor, if it cannot."""
    if task.creator_id is None:
        return None
    if (person := people.get(session, task.creator_id)) and person.disabled_at:
        return departures.DISABLED.reason
    if accounts.non_members(session, [task.creator_id]):
        return departures.LEFT_TEAM.reason
    creator = access.caller(session, task.creator_id)
    return None if access.may(session, creator, SeeTask(task)) else departures.LEFT_CHANNEL.reason


def _redacted(task: TaskRecord) -> TaskRecord:
    return rows.changed(
        task,
        instructions="[redacted]",
        destination=locations.redacted(task.destination),
        resource=task.resource and "redacted:redacted",
        **dict.fromkeys(["channel_name", "reason", "creator_id", "events", "last_conversation_id"]),
    )


def _with_trigger(
    session: Session,
    task: TaskRecord,
    asked: CreateScheduledTask | CreateEventTask | ChangeScheduledTask | ChangeEventTask,
    timezone: str,
) -> TaskRecord:
    """The task with the schedule, or the resource and types, that are asked for."""
    if isinstance(asked, CreateEventTask | ChangeEventTask):
        resource = resources.normalize_followed(asked.resource) if asked.resource else task.resource
        return rows.changed(task, resource=resource, events=task.events if asked.events is None else asked.events)
    if asked.schedule is None:
        return task
    schedule = schedules.validate(asked.schedule, getattr(task.schedule, "timezone", None) or timezone, session.now)
    if task.status != "paused":
        task = rows.changed(task, status="active", reason=None)
    return rows.changed(task, schedule=schedule, next_run_at=schedules.next_run(schedule, session.now))


def _resumed(session: Session, task: TaskRecord, *, rescheduled: bool) -> TaskRecord:
    # An Event task is due at once, in case it holds Events from before the pause.
    next_run_at = schedules.next_run(task.schedule, session.now) if task.schedule else session.now
    if next_run_at is None and not rescheduled:
        raise Invalid("paused: its time has passed, so give it a new schedule too")
    return rows.changed(task, status="active", reason=None, next_run_at=next_run_at)
