"""Recognises a retry by its stored idempotency key. The rate limit lets one pass, so the sender learns the outcome."""

from junior.automations import dispatches
from junior.contract import (
    CreateDispatch,
    CreateEventTask,
    CreateScheduledTask,
    CreateWatch,
    RunScheduledTask,
    SendEvent,
    SendMessage,
    TaskRecord,
    WatchRecord,
)
from junior.contract.base import Contract
from junior.store.automations import by_key
from junior.store.conversations import conversations, mailbox
from junior.store.db import Database, Session, ids, rows
from junior_api import bodies, parameters
from junior_api.actions.conversations import idempotency_key
from junior_api.auth import callers
from junior_api.bodies import AnyRequest

_BODIES: dict[str, type[Contract]] = {
    "/api/conversations/{conversationId}/messages": SendMessage,
    "/api/conversations/{conversationId}/watches": CreateWatch,
    "/api/dispatches": CreateDispatch,
    "/api/event-tasks": CreateEventTask,
    "/api/events": SendEvent,
    "/api/scheduled-tasks": CreateScheduledTask,
    "/api/scheduled-tasks/{taskId}/runs": RunScheduledTask,
}


async def is_retry(request: AnyRequest) -> bool:
    if request.method != "POST" or not (shape := _BODIES.get(request.scope["path_template"])):
        return False
    body = await bodies.read(request, shape, optional=True)
    database: Database = request.app.state.database
    return bool(await database.read(_find_original, request, body))


def _find_original(session: Session, request: AnyRequest, body: Contract) -> object:
    caller = callers.caller(request)
    match body:
        case SendMessage():
            key = idempotency_key(caller, body)
            return key and mailbox.admitted(session, parameters.conversation_id(request), key)
        case CreateDispatch():
            return dispatches.find_by_key(session, body)
        case SendEvent():
            return by_key.event(session, f"api:{body.idempotency_key}")
        case CreateWatch(idempotency_key=str(key)):
            watch_id = ids.keyed("w", key, parameters.conversation_id(request), caller.person_id)
            return rows.get(session, WatchRecord, watch_id)
        case CreateScheduledTask(idempotency_key=str(key)) | CreateEventTask(idempotency_key=str(key)):
            return rows.get(session, TaskRecord, ids.keyed("s", key, caller.person_id))
        case RunScheduledTask(idempotency_key=str(key)):
            task_id = parameters.path_id(request, "taskId")
            return conversations.find(session, ids.keyed("c", f"{caller.person_id}:{key}", task_id))
        case _:
            return None
