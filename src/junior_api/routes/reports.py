"""The routes of a Turn's timeline, of usage, of the Overview and of failed Deliveries."""

from litestar import Response, get, post

from junior.contract import OverviewQuery, UsageQuery
from junior.store.conversations import redeliveries
from junior.store.reports import overview, timelines, usage
from junior_api import bodies, parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings


@get("/api/conversations/{conversationId:str}/turns/{turnId:str}/timeline")
async def get_timeline(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    turn_id = parameters.path_id(request, "turnId")
    return bodies.reply(
        await database.read(lambda session: timelines.of_turn(session, caller, conversation_id, turn_id))
    )


@get("/api/usage")
async def get_usage(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Response[bytes]:
    query = parameters.query(request, UsageQuery)
    return bodies.reply(
        await database.read(lambda session: usage.report(session, caller, query, settings.junior_timezone))
    )


@get("/api/overview")
async def get_overview(request: AnyRequest, database: Database, settings: Settings) -> Response[bytes]:
    query = parameters.query(request, OverviewQuery)
    return bodies.reply(await database.read(lambda session: overview.report(session, query, settings.junior_timezone)))


@get("/api/failed-deliveries")
async def list_failed_deliveries(database: Database, caller: Caller, page: Page) -> Response[bytes]:
    return bodies.reply(await database.read(lambda session: redeliveries.page(session, caller, page)))


@post("/api/conversations/{conversationId:str}/messages/{messageId:str}/retry", status_code=202)
async def retry_delivery(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    message_id = parameters.path_id(request, "messageId")
    return bodies.reply(
        await database.write(lambda session: redeliveries.request(session, caller, conversation_id, message_id))
    )


ROUTES = [get_timeline, get_usage, get_overview, list_failed_deliveries, retry_delivery]
