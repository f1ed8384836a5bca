"""The routes of Conversations, their Messages and their Turns."""

from litestar import delete, get, post

from junior.contract import (
    ConversationFilter,
    ConversationPage,
    ConversationReport,
    CreateConversation,
    InboundMessage,
    MessageAccepted,
    MessagePage,
    SendMessage,
    SendToolOutcome,
    ToolOutcomeInput,
    Turn,
    TurnPage,
    TurnsCancelled,
    WebSource,
)
from junior.store import access
from junior.store.conversations import mailbox, turns
from junior.store.conversations.conversations import NotFound
from junior.store.db import Session
from junior.store.people import people
from junior.store.reports import views
from junior_api import bodies, parameters
from junior_api.actions import conversations
from junior_api.auth import rate_limit
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings

_ONE = "/api/conversations/{conversationId:str}"


@post("/api/conversations", status_code=201)
async def create_conversation(request: AnyRequest, database: Database, caller: Caller) -> ConversationReport:
    body = await bodies.read(request, CreateConversation, optional=True)

    def create(session: Session) -> ConversationReport:
        return views.conversation(session, caller, conversations.create(session, caller, body))

    return await database.write(create)


@get("/api/conversations")
async def list_conversations(request: AnyRequest, database: Database, caller: Caller, page: Page) -> ConversationPage:
    filters = parameters.query(request, ConversationFilter, besides=vars(page))
    return await database.read(views.conversation_page, caller, page, filters)


@get(_ONE)
async def get_conversation(database: Database, caller: Caller, conversation_id: ConversationId) -> ConversationReport:
    return await database.read(views.conversation, caller, conversation_id)


@delete(_ONE)
async def erase_conversation(
    database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> None:
    await conversations.erase(database, settings, caller, conversation_id)


@post(f"{_ONE}/messages", status_code=202)
async def send_message(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> MessageAccepted:
    body, limit = await bodies.read(request, SendMessage), settings.junior_mailbox_limit
    message_id = await database.write(conversations.send, caller, conversation_id, body, limit)
    return MessageAccepted(message_id=message_id)


@get(f"{_ONE}/messages")
async def list_messages(database: Database, caller: Caller, conversation_id: ConversationId, page: Page) -> MessagePage:
    return await database.read(views.message_page, caller, conversation_id, page)


@get(f"{_ONE}/turns")
async def list_turns(database: Database, caller: Caller, conversation_id: ConversationId, page: Page) -> TurnPage:
    return await database.read(views.turn_page, caller, conversation_id, page)


@post(f"{_ONE}/cancel", status_code=200, opt=rate_limit.EXEMPT)
async def cancel_turns(database: Database, caller: Caller, conversation_id: ConversationId) -> TurnsCancelled:
    turn_ids = await database.write(conversations.cancel, caller, conversation_id)
    return TurnsCancelled(turn_ids=turn_ids)


@post(f"{_ONE}/turns/{{turnId:str}}/resume", status_code=202, opt=rate_limit.EXEMPT)
async def resume_turn(request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId) -> Turn:
    turn_id = parameters.path_id(request, "turnId")
    body = await bodies.read(request, SendToolOutcome)
    outcome = ToolOutcomeInput(
        type="tool_outcome", turn_id=turn_id, call_id=body.call_id, status=body.status, text=body.text
    )

    def admit(session: Session) -> Turn:
        access.require_open(session, caller, conversation_id)
        turn = turns.get(session, turn_id)
        if turn is None or turn.conversation_id != conversation_id:
            raise NotFound("Turn")
        access.require(session, caller, access.Resume(turn))
        actor = people.actor(session, caller.person_id)
        inbound = InboundMessage(source=WebSource(kind="web"), actor=actor, input=outcome)
        return turns.to_api(session, [mailbox.admit_outcome(session, conversation_id, inbound)])[0]

    return await database.write(admit)
