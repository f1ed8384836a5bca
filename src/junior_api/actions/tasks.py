"""Creates, changes, runs and deletes tasks, for the API and the dashboard alike."""

from junior import locations
from junior.automations.destinations import Place
from junior.automations.tasks import runs, tasks
from junior.contract import (
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    Destination,
    EventTask,
    EventTaskPage,
    RunScheduledTask,
    ScheduledTask,
    ScheduledTaskPage,
    TaskRun,
    TaskRunPage,
)
from junior.settings import Settings
from junior.store import access
from junior.store.access import Caller
from junior.store.automations import tasks as stored
from junior.store.db import Database, Page, Session
from junior.worker.places import Places

Task = ScheduledTask | EventTask
TaskPage = ScheduledTaskPage | EventTaskPage


async def create(
    database: Database, settings: Settings, caller: Caller, body: CreateScheduledTask | CreateEventTask, place: Place
) -> Task:
    tool = "createScheduledTask" if isinstance(body, CreateScheduledTask) else "createEventTask"

    def write(session: Session) -> Task:
        access.require(session, caller, access.DoByHand(tool, locations.channel_id(place.destination)))
        return tasks.view(session, caller, tasks.create(session, caller, body, place, settings.junior_timezone))

    return await database.write(write)


def list_page(session: Session, caller: Caller, kind: stored.Kind, page: Page) -> TaskPage:
    records, cursor = stored.page(session, caller, kind, page)
    if kind == "scheduled":
        return ScheduledTaskPage(items=tasks.views(session, ScheduledTask, records), next_cursor=cursor)
    return EventTaskPage(items=tasks.views(session, EventTask, records), next_cursor=cursor)


def get(session: Session, caller: Caller, task_id: str, kind: stored.Kind) -> Task:
    return tasks.view(session, caller, tasks.get(session, caller, task_id, kind))


def list_runs(session: Session, caller: Caller, task_id: str, kind: stored.Kind, page: Page) -> TaskRunPage:
    return runs.page(session, tasks.get(session, caller, task_id, kind), page)


def get_to_change(session: Session, caller: Caller, task_id: str) -> Task:
    return tasks.view(session, caller, tasks.get_to_change(session, caller, task_id))


async def change(
    database: Database,
    settings: Settings,
    places: Places,
    caller: Caller,
    task_id: str,
    body: ChangeScheduledTask | ChangeEventTask,
    moved_to: Place | None = None,
) -> Task:
    kind: stored.Kind = "scheduled" if isinstance(body, ChangeScheduledTask) else "event"
    confirmed = None
    if moved_to:
        task = await database.read(tasks.get, caller, task_id, kind)
        await database.read(_require_change_rule, caller, task.destination, moved_to.destination)
    elif not tasks.is_pause_only(body):
        confirmed = await _require_place(database, places, caller, task_id, kind)

    def write(session: Session) -> Task:
        task = tasks.change(session, caller, task_id, body, moved_to, settings.junior_timezone, confirmed)
        return tasks.view(session, caller, task)

    return await database.write(write)


async def remove(database: Database, caller: Caller, task_id: str, kind: stored.Kind | None = None) -> None:
    await database.write(tasks.delete, caller, task_id, kind)


async def run(database: Database, places: Places, caller: Caller, task_id: str, body: RunScheduledTask) -> TaskRun:
    await _require_place(database, places, caller, task_id, "scheduled")
    key = body.idempotency_key and f"{caller.person_id}:{body.idempotency_key}"
    return await database.write(runs.start_now, caller, task_id, key)


async def _require_place(database: Database, places: Places, caller: Caller, task_id: str, kind: stored.Kind) -> Place:
    """A run reads its channel and posts there, and the caller may have left it since."""
    task = await database.read(tasks.get, caller, task_id, kind)
    place = await places.resolve(caller, task.destination)
    await database.read(_require_change_rule, caller, task.destination)
    return place


def _require_change_rule(session: Session, caller: Caller, *destinations: Destination) -> None:
    for destination in destinations:
        access.require(session, caller, access.DoByHand("changeTask", locations.channel_id(destination)))
