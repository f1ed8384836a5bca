"""The routes of Watches."""

from litestar import delete, get, patch, post

from junior.contract import ChangeWatch, CreateWatch, Watch, WatchPage
from junior_api import bodies, parameters
from junior_api.actions import watches
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Places

_ALL = "/api/conversations/{conversationId:str}/watches"
_ONE = f"{_ALL}/{{watchId:str}}"


@post(_ALL, status_code=201)
async def create_watch(
    request: AnyRequest, database: Database, places: Places, caller: Caller, conversation_id: ConversationId
) -> Watch:
    body = await bodies.read(request, CreateWatch)
    return await watches.create(database, places, caller, conversation_id, body)


@get("/api/watches")
async def list_all_watches(database: Database, caller: Caller, page: Page) -> WatchPage:
    return await database.read(watches.list_page, caller, page)


@get(_ALL)
async def list_watches(database: Database, caller: Caller, conversation_id: ConversationId, page: Page) -> WatchPage:
    return await database.read(watches.list_in_conversation, caller, conversation_id, page)


@patch(_ONE)
async def change_watch(
    request: AnyRequest, database: Database, places: Places, caller: Caller, conversation_id: ConversationId
) -> Watch:
    watch_id, body = parameters.path_id(request, "watchId"), await bodies.read(request, ChangeWatch)
    return await watches.change(database, places, caller, conversation_id, watch_id, body)


@delete(_ONE)
async def delete_watch(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> None:
    await watches.end(database, caller, conversation_id, parameters.path_id(request, "watchId"))
