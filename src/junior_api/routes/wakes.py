"""The routes by which an admin's programs send Events and dispatches."""

from litestar import get, post

from junior.automations import dispatches, events
from junior.contract import CreateDispatch, Dispatch, DispatchAccepted, Event, EventAccepted, SendEvent
from junior.store import access
from junior_api import bodies, parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Places


@post("/api/events", status_code=202)
async def send_event(request: AnyRequest, database: Database, caller: Caller) -> EventAccepted:
    await _require_admin(database, caller)
    body = await bodies.read(request, SendEvent)
    event = Event(resource=body.resource, type=body.type, summary=body.summary, text=body.text)
    event_id = await database.write(events.admit, f"api:{body.idempotency_key}", event)
    return EventAccepted(event_id=event_id)


@post("/api/dispatches", status_code=202)
async def create_dispatch(request: AnyRequest, database: Database, places: Places, caller: Caller) -> DispatchAccepted:
    await _require_admin(database, caller)
    body = await bodies.read(request, CreateDispatch)
    if earlier := await database.read(dispatches.find_by_key, body):
        return earlier
    place = await places.find(caller, body.destination) if body.destination else None
    return await database.write(dispatches.admit, caller, body, place)


@get("/api/dispatches/{dispatchId:str}")
async def get_dispatch(request: AnyRequest, database: Database, caller: Caller) -> Dispatch:
    await _require_admin(database, caller)
    dispatch_id = parameters.path_id(request, "dispatchId")
    return await database.read(dispatches.get, caller, dispatch_id)


async def _require_admin(database: Database, caller: Caller) -> None:
    await database.read(access.require, caller, access.Administer())
