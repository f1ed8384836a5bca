"""The routes of a Turn's timeline, of usage, of the Overview and of failed Deliveries."""

from litestar import get, post

from junior.contract import (
    FailedDelivery,
    FailedDeliveryPage,
    Overview,
    OverviewQuery,
    Timeline,
    UsageQuery,
    UsageReport,
)
from junior.store.conversations import redeliveries
from junior.store.reports import overview, timelines, usage
from junior_api import parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings


@get("/api/conversations/{conversationId:str}/turns/{turnId:str}/timeline")
async def get_timeline(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Timeline:
    turn_id = parameters.path_id(request, "turnId")
    return await database.read(timelines.of_turn, caller, conversation_id, turn_id)


@get("/api/usage")
async def get_usage(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> UsageReport:
    query = parameters.query(request, UsageQuery)
    return await database.read(usage.report, caller, query, settings.junior_timezone)


@get("/api/overview")
async def get_overview(request: AnyRequest, database: Database, settings: Settings) -> Overview:
    query = parameters.query(request, OverviewQuery)
    return await database.read(overview.report, query, settings.junior_timezone)


@get("/api/failed-deliveries")
async def list_failed_deliveries(database: Database, caller: Caller, page: Page) -> FailedDeliveryPage:
    return await database.read(redeliveries.page, caller, page)


@post("/api/conversations/{conversationId:str}/messages/{messageId:str}/retry", status_code=202)
async def retry_delivery(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> FailedDelivery:
    message_id = parameters.path_id(request, "messageId")
    return await database.write(redeliveries.request, caller, conversation_id, message_id)
