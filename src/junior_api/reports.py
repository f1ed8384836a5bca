"""The routes of a Turn's timeline, and of usage."""

from litestar import Response, get

from junior.contract import UsageQuery
from junior.store import timelines, usage
from junior_api import bodies, parameters
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Settings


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


ROUTES = [get_timeline, get_usage]
