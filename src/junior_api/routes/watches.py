"""The routes of Watches."""

from litestar import Response, delete, get, patch, post

from junior.automations.watches import watches
from junior.contract import ChangeWatch, CreateWatch, WatchPage
from junior.store import access
from junior.store.automations import watches as stored
from junior.store.db.session import Session
from junior_api import bodies, parameters
from junior_api.actions import watches as watch_actions
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Places

_ALL = "/api/conversations/{conversationId:str}/watches"
_ONE = f"{_ALL}/{{watchId:str}}"


@post(_ALL, status_code=201)
async def create_watch(
    request: AnyRequest, database: Database, places: Places, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    body = await bodies.read(request, CreateWatch)
    return bodies.reply(await watch_actions.create(database, places, caller, conversation_id, body))


@get("/api/watches")
async def list_all_watches(database: Database, caller: Caller, page: Page) -> Response[bytes]:
    return bodies.reply(await database.read(lambda session: watch_actions.listed(session, caller, page)))


@get(_ALL)
async def list_watches(
    database: Database, caller: Caller, conversation_id: ConversationId, page: Page
) -> Response[bytes]:
    def read(session: Session) -> WatchPage:
        access.require_open(session, caller, conversation_id)
        records, cursor = stored.page(session, conversation_id, page)
        return WatchPage(items=watches.views(session, records), next_cursor=cursor)

    return bodies.reply(await database.read(read))


@patch(_ONE)
async def change_watch(
    request: AnyRequest, database: Database, places: Places, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    watch_id, body = parameters.path_id(request, "watchId"), await bodies.read(request, ChangeWatch)
    return bodies.reply(await watch_actions.change(database, places, caller, conversation_id, watch_id, body))


@delete(_ONE)
async def delete_watch(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> None:
    await watch_actions.end(database, caller, conversation_id, parameters.path_id(request, "watchId"))


ROUTES = [create_watch, list_all_watches, list_watches, change_watch, delete_watch]
