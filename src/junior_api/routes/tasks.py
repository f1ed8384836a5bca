"""The routes of Scheduled tasks and Event tasks."""

from litestar import delete, get, patch, post

from junior.contract import (
    ChangeEventTask,
    ChangeScheduledTask,
    CreateEventTask,
    CreateScheduledTask,
    Destination,
    DestinationQuery,
    RunScheduledTask,
    TaskRun,
    TaskRunPage,
)
from junior.store.automations import tasks as stored
from junior_api import bodies, parameters
from junior_api.actions import tasks
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page, Places, Settings

_ALL = ["/api/scheduled-tasks", "/api/event-tasks"]
_ONE = [f"{path}/{{taskId:str}}" for path in _ALL]


@post(_ALL, status_code=201)
async def create_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> tasks.Task:
    body: CreateScheduledTask | CreateEventTask
    if _kind(request) == "scheduled":
        body = await bodies.read(request, CreateScheduledTask)
    else:
        body = await bodies.read(request, CreateEventTask)
    place = await places.resolve(caller, body.destination)
    return await tasks.create(database, settings, caller, body, place)


@get(_ALL)
async def list_tasks(request: AnyRequest, database: Database, caller: Caller, page: Page) -> tasks.TaskPage:
    return await database.read(tasks.list_page, caller, _kind(request), page)


@get(_ONE)
async def get_task(request: AnyRequest, database: Database, caller: Caller) -> tasks.Task:
    return await database.read(lambda session: tasks.get(session, caller, *_id_and_kind(request)))


@patch(_ONE)
async def change_task(
    request: AnyRequest, database: Database, settings: Settings, places: Places, caller: Caller
) -> tasks.Task:
    body: ChangeScheduledTask | ChangeEventTask
    if _kind(request) == "scheduled":
        body = await bodies.read(request, ChangeScheduledTask)
    else:
        body = await bodies.read(request, ChangeEventTask)
    place = await places.resolve(caller, body.destination) if body.destination else None
    task_id = parameters.path_id(request, "taskId")
    return await tasks.change(database, settings, places, caller, task_id, body, place)


@delete(_ONE)
async def delete_task(request: AnyRequest, database: Database, caller: Caller) -> None:
    await tasks.remove(database, caller, *_id_and_kind(request))


@post(f"{_ONE[0]}/runs", status_code=202)
async def run_task(request: AnyRequest, database: Database, places: Places, caller: Caller) -> TaskRun:
    body = await bodies.read(request, RunScheduledTask, optional=True)
    return await tasks.run(database, places, caller, parameters.path_id(request, "taskId"), body)


@get([f"{path}/runs" for path in _ONE])
async def list_runs(request: AnyRequest, database: Database, caller: Caller, page: Page) -> TaskRunPage:
    return await database.read(lambda session: tasks.list_runs(session, caller, *_id_and_kind(request), page))


@get("/api/destination")
async def find_destination(request: AnyRequest, places: Places, caller: Caller) -> Destination:
    place = await places.resolve(caller, parameters.query(request, DestinationQuery).channel)
    return place.destination


def _kind(request: AnyRequest) -> stored.Kind:
    return "scheduled" if request.scope["path_template"].startswith(_ALL[0]) else "event"


def _id_and_kind(request: AnyRequest) -> tuple[str, stored.Kind]:
    return parameters.path_id(request, "taskId"), _kind(request)
