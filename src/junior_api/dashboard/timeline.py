"""The page of a Turn's timeline."""

from litestar import Response, get

from junior.store.reports import timelines, views
from junior_api import parameters
from junior_api.bodies import AnyRequest
from junior_api.dashboard import waterfall
from junior_api.html import pages
from junior_api.parameters import Caller, ConversationId, Database


@get("/conversations/{conversationId:str}/turns/{turnId:str}")
async def show_timeline(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    turn_id = parameters.path_id(request, "turnId")
    timeline, conversation, now = await database.read(
        lambda session: (
            timelines.of_turn(session, caller, conversation_id, turn_id),
            views.conversation(session, caller, conversation_id),
            session.now,
        )
    )
    until = timeline.turn.ended_at or now
    return pages.show(
        request,
        "timeline.html",
        timeline=timeline,
        conversation=conversation,
        seconds=max((until - (timeline.turn.created_at or until)).total_seconds(), 0),
        chart=waterfall.lay_out(timeline.spans, until) if timeline.spans else None,
        usage_of=timelines.usage_of,
    )
