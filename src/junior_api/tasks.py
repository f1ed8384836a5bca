"""The routes of Scheduled tasks and Event tasks."""

from litestar import Response, delete, get, patch, post

from junior.automations import runs, tasks
from junior.contract import (
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    EventTask,
    EventTaskPage,
    ScheduledTask,
    ScheduledTaskPage,
)
from junior.store import tasks as stored
from junior.store.session import Session
from junior_api import bodies, parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page, Places, Settings

_ALL = ["/api/scheduled-tasks", "/api/event-tasks"]
_ONE = [f"{path}/{{taskId:str}}" for path in _ALL]


@post(_ALL, status_code=201)
async def create_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[bytes]:
    asked: CreateScheduledTask | CreateEventTask
    if _kind(request) == "scheduled":
        asked = await bodies.read(request, CreateScheduledTask)
    else:
        asked = await bodies.read(request, CreateEventTask)
    place = await places.aim(caller, asked.destination)
    return bodies.reply(
        await database.write(
            lambda session: tasks.one_shown(
                session, tasks.create(session, caller, asked, place, settings.junior_timezone)
            )
        )
    )


@get(_ALL)
async def list_tasks(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[bytes]:
    def read(session: Session) -> ScheduledTaskPage | EventTaskPage:
        records, cursor = stored.page(session, caller, _kind(request), page)
        if _kind(request) == "scheduled":
            return ScheduledTaskPage(items=tasks.shown(session, ScheduledTask, records), next_cursor=cursor)
        return EventTaskPage(items=tasks.shown(session, EventTask, records), next_cursor=cursor)

    return bodies.reply(await database.read(read))


@get(_ONE)
async def get_task(request: AnyRequest, database: Database, caller: Caller) -> Response[bytes]:
    return bodies.reply(
        await database.read(lambda session: tasks.one_shown(session, tasks.get(session, caller, *_which(request))))
    )


@patch(_ONE)
async def change_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> Response[bytes]:
    asked: ChangeScheduledTask | ChangeEventTask
    if _kind(request) == "scheduled":
        asked = await bodies.read(request, ChangeScheduledTask)
    else:
        asked = await bodies.read(request, ChangeEventTask)
    place = await places.aim(caller, asked.destination) if asked.destination else None
    if place is None and not tasks.only_pauses(asked):
        await _require_aim(request, database, places, caller)

    def change(session: Session) -> ScheduledTask | EventTask:
        task = tasks.own(session, caller, *_which(request))
        return tasks.one_shown(session, tasks.change(session, task, asked, place, settings.junior_timezone))

    return bodies.reply(await database.write(change))


@delete(_ONE)
async def delete_task(request: AnyRequest, database: Database, caller: Caller) -> None:
    await database.write(lambda session: stored.delete(session, tasks.own(session, caller, *_which(request))))


@post(f"{_ONE[0]}/runs", status_code=202)
async def run_task(request: AnyRequest, database: Database, places: Places, caller: Caller) -> Response[bytes]:
    await _require_aim(request, database, places, caller)
    return bodies.reply(
        await database.write(lambda session: runs.start_now(session, tasks.own(session, caller, *_which(request))))
    )


@get([f"{path}/runs" for path in _ONE])
async def list_runs(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[bytes]:
    return bodies.reply(
        await database.read(lambda session: runs.page(session, tasks.get(session, caller, *_which(request)), page))
    )


async def _require_aim(request: AnyRequest, database: Database, places: Places, caller: Caller) -> None:
    """A run reads its channel and posts there, and the creator may have left it since."""
    task = await database.read(lambda session: tasks.get(session, caller, *_which(request)))
    await places.aim(caller, task.destination)


def _kind(request: AnyRequest) -> stored.Kind:
    return "scheduled" if request.scope["path_template"].startswith(_ALL[0]) else "event"


def _which(request: AnyRequest) -> tuple[str, stored.Kind]:
    return parameters.path_id(request, "taskId"), _kind(request)


ROUTES = [create_task, list_tasks, get_task, change_task, delete_task, run_task, list_runs]
