"""The tools by which people make and manage tasks in plain words."""

from junior import locations, sources
from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, ToolError, builtin
from junior.automations.destinations import ConfirmMembers, Place, ResolveDestination
from junior.automations.tasks import runs, tasks
from junior.contract import (
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    CronSchedule,
    Id,
    OnceSchedule,
    Schedule,
    TaskRecord,
    wire,
)
from junior.settings import Settings
from junior.store import access
from junior.store.access import Caller
from junior.store.automations import tasks as stored_tasks
from junior.store.conversations import children, conversations
from junior.store.db import Database, Session
from junior.store.slack import in_use
from junior.text import timezones
from junior.tools.turn import clock

_MAX_LISTED = 100
_TWO_KINDS = "A Scheduled task has a schedule, and an Event task a resource. One cannot become the other."


def tools(database: Database, settings: Settings, resolve: ResolveDestination, confirm: ConfirmMembers) -> list[Tool]:
    async def choose_place(run: AgentRun, channel: str | None, in_this_thread: bool) -> tuple[Caller, Place]:
        caller = await database.read(_require_planner, run)
        if channel:
            place = await resolve(caller, channel)
            if not in_this_thread:
                return caller, place
            if not run.location or locations.channel_id(run.location) != locations.channel_id(place.destination):
                raise ToolError("This thread is not in that channel. Give `channel` or `in_this_thread`, not both.")
        if run.location is None:
            raise ToolError("This Conversation is not in Slack, so name the `channel` to post in.")
        return caller, await resolve(caller, locations.as_destination(run.location, in_thread=in_this_thread))

    @builtin("createScheduledTask", atomic=True)
    async def create_scheduled_task(
        run: AgentRun,
        instructions: str,
        cron: str | None = None,
        at: str | None = None,
        timezone: str | None = None,
        channel: str | None = None,
        in_this_thread: bool = False,
    ) -> Commit:
        """Run instructions and post the reply: once `at` an RFC 3339 time with its offset, or by five-field `cron`.

        A run knows only its instructions. The time zone is the person's unless they name another. It posts at the top
        of this channel, unless they ask for this thread or name another `channel`, which may be an issue: acme/shop#42.
        """
        if (schedule := _parse_schedule(cron, at, timezone)) is None:
            raise ToolError("Give `cron` or `at`.")
        caller, place = await choose_place(run, channel, in_this_thread)
        asked = CreateScheduledTask(instructions=instructions, schedule=schedule, destination=place.destination)
        zone = clock.timezone_of(run, settings)
        return Commit(lambda session: _json(session, caller, tasks.create(session, caller, asked, place, zone)))

    @builtin("createEventTask", atomic=True)
    async def create_event_task(
        run: AgentRun,
        instructions: str,
        resource: str,
        events: list[str] | None = None,
        channel: str | None = None,
        in_this_thread: bool = False,
    ) -> Commit:
        """Run instructions afresh for each Event of a resource, with no end. It posts as a Scheduled task does."""
        caller, place = await choose_place(run, channel, in_this_thread)
        asked = CreateEventTask(
            instructions=instructions, resource=resource, events=events, destination=place.destination
        )
        return Commit(lambda session: _json(session, caller, tasks.create(session, caller, asked, place, "UTC")))

    @builtin("changeTask", atomic=True)
    async def change_task(
        run: AgentRun,
        id: Id,
        instructions: str | None = None,
        cron: str | None = None,
        at: str | None = None,
        timezone: str | None = None,
        resource: str | None = None,
        events: list[str] | None = None,
        channel: str | None = None,
        in_this_thread: bool = False,
        paused: bool | None = None,
        run_now: bool = False,
    ) -> Commit:
        """Change, pause, resume or run a task. What is left out stays as it is."""
        place = (await choose_place(run, channel, in_this_thread))[1] if channel or in_this_thread else None
        starts_work = any([instructions, cron, at, timezone, resource, events is not None, run_now, paused is False])
        await confirm(await database.read(in_use.channels_of_task, id))
        confirmed = None
        if starts_work and not place:  # the caller may have left the channel since
            caller = await database.read(_require_planner, run)
            found = await database.read(tasks.get_to_change, caller, id)
            confirmed = await resolve(caller, found.destination)

        def change(session: Session) -> str:
            caller = (_require_planner if starts_work else authority.require_caller)(session, run)
            task = tasks.get_to_stop(session, caller, id)
            if run_now and not task.schedule:
                raise ToolError("An Event task runs only for an Event.")
            schedule = _new_schedule(task, cron, at, timezone)
            if (resource or events is not None) if task.schedule else schedule:
                raise ToolError(_TWO_KINDS)
            if timezone and not schedule:
                raise ToolError("Only a task with `cron` has a time zone.")
            asked = (
                ChangeScheduledTask(instructions=instructions, schedule=schedule, paused=paused)
                if task.schedule
                else ChangeEventTask(instructions=instructions, resource=resource, events=events, paused=paused)
            )
            task = tasks.change(session, caller, id, asked, place, clock.timezone_of(run, settings), confirmed)
            if run_now:
                _run_once(session, caller, id, children.root_turn_id(run))
            return _json(session, caller, task) if _may_show_here(session, run, task) else "It is changed."

        return Commit(change)

    @builtin("deleteTask", atomic=True)
    async def delete_task(run: AgentRun, id: Id) -> Commit:
        """Delete a task."""

        def delete(session: Session) -> None:
            tasks.delete(session, authority.require_caller(session, run), id, by_turn_id=children.root_turn_id(run))

        await confirm(await database.read(in_use.channels_of_task, id))
        return Commit(delete)

    @builtin("listTasks", read_only=True, atomic=True)
    async def list_tasks(run: AgentRun) -> Commit:
        """List the tasks of this channel, and the person's own."""

        def candidates(session: Session) -> list[TaskRecord]:
            channel_id = locations.channel_id(run.location) if run.location else None
            person_id = run.actor.person_id if run.actor else None
            return stored_tasks.of_channel_or_creator(session, channel_id, person_id, _MAX_LISTED + 1)

        def private_channels(session: Session) -> in_use.ChannelPrivacy:
            showable = (task for task in candidates(session) if _may_show_here(session, run, task))
            in_channels = (task for task in showable if not locations.repository(task.destination))
            return {task.channel_id: task.visibility == "private" for task in in_channels}

        def show(session: Session) -> str:
            caller, found = authority.caller_for(session, run) or access.NOBODY, candidates(session)
            visible = (
                task
                for task in found[:_MAX_LISTED]
                if access.may(session, caller, access.SeeTask(task)) and _may_show_here(session, run, task)
            )
            more = ["[Older tasks are left out. The API lists them all.]"] if found[_MAX_LISTED:] else []
            return "\n".join([*more, *(_json(session, caller, task) for task in visible)]) or "None."

        await confirm(await database.read(private_channels))
        return Commit(show)

    return [create_scheduled_task, create_event_task, change_task, delete_task, list_tasks]


def _require_planner(session: Session, run: AgentRun) -> Caller:
    """The caller, unless this is a task's run. Each run is a new Conversation, so no limit would stop a chain."""
    if sources.task_id(authority.originating_source(session, run)):
        raise ToolError("This is a task's run, which may only pause or delete tasks. Do the work that it asks for now.")
    return authority.require_caller(session, run)


def _run_once(session: Session, caller: Caller, task_id: str, turn_id: str) -> None:
    """Start a task at most once in a Turn. Each run has its own limits, so repeats would multiply the Turn's."""
    if conversations.find(session, runs.conversation_id_for(task_id, turn_id)):
        raise ToolError("This Turn has started a run of that task already. The run posts its own reply.")
    runs.start_now(session, caller, task_id, key=turn_id)


def _parse_schedule(cron: str | None, at: str | None, timezone: str | None) -> Schedule | None:
    if cron and at:
        raise ToolError("Give `cron` or `at`, not both.")
    try:
        timezones.parse(timezone or "UTC")
    except ValueError as error:
        raise ToolError(f"timezone: {error}") from None
    if at:
        return wire.parse(OnceSchedule, {"at": at})
    return CronSchedule(cron=cron, timezone=timezone) if cron else None


def _new_schedule(task: TaskRecord, cron: str | None, at: str | None, timezone: str | None) -> Schedule | None:
    """The schedule that a change asks for. A time zone alone applies to the task's present `cron`."""
    kept = task.schedule.cron if timezone and not at and isinstance(task.schedule, CronSchedule) else None
    return _parse_schedule(cron or kept, at, timezone)


def _may_show_here(session: Session, run: AgentRun, task: TaskRecord) -> bool:
    """A private channel's task may be shown only in that channel, or where the caller is the only reader."""
    if task.visibility == "public" or (run.location and locations.channel_id(run.location) == task.channel_id):
        return True
    return access.is_only_reader(session, authority.caller_for(session, run), run.conversation_id)


def _json(session: Session, caller: Caller, task: TaskRecord) -> str:
    return wire.dumps(tasks.view(session, caller, task))
