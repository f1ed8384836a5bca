"""The routes of Conversations, their Messages and their Turns."""

from litestar import Response, delete, get, post

from junior.contract import (
    ConversationFilter,
    ConversationReport,
    CreateConversation,
    InboundMessage,
    MessageAccepted,
    SendMessage,
    SendToolOutcome,
    ToolOutcomeInput,
    Turn,
    TurnsCancelled,
    WebSource,
)
from junior.store import access
from junior.store.conversations import conversations, mailbox, turns
from junior.store.db.session import Session
from junior.store.people import people
from junior.store.reports import views
from junior_api import bodies, parameters
from junior_api.actions import conversations as actions
from junior_api.auth import rate_limit
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings

_ONE = "/api/conversations/{conversationId:str}"


@post("/api/conversations", status_code=201)
async def create_conversation(request: AnyRequest, database: Database, caller: Caller) -> Response[bytes]:
    body = await bodies.read(request, CreateConversation, optional=True)

    def create(session: Session) -> ConversationReport:
        created = conversations.create(session, creator_id=caller.person_id, visibility=body.visibility)
        return views.conversation(session, caller, created.conversation_id)

    return bodies.reply(await database.write(create))


@get("/api/conversations")
async def list_conversations(request: AnyRequest, database: Database, caller: Caller, page: Page) -> Response[bytes]:
    filters = parameters.query(request, ConversationFilter, besides=vars(page))
    return bodies.reply(await database.read(lambda session: views.conversation_page(session, caller, page, filters)))


@get(_ONE)
async def get_conversation(database: Database, caller: Caller, conversation_id: ConversationId) -> Response[bytes]:
    return bodies.reply(await database.read(lambda session: views.conversation(session, caller, conversation_id)))


@delete(_ONE)
async def erase_conversation(database: Database, caller: Caller, conversation_id: ConversationId) -> None:
    await actions.erase(database, caller, conversation_id)


@post(f"{_ONE}/messages", status_code=202)
async def send_message(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    body, limit = await bodies.read(request, SendMessage), settings.junior_mailbox_limit
    message_id = await database.write(lambda session: actions.send(session, caller, conversation_id, body, limit))
    return bodies.reply(MessageAccepted(message_id=message_id))


@get(f"{_ONE}/messages")
async def list_messages(
    database: Database, caller: Caller, conversation_id: ConversationId, page: Page
) -> Response[bytes]:
    return bodies.reply(await database.read(lambda session: views.message_page(session, caller, conversation_id, page)))


@get(f"{_ONE}/turns")
async def list_turns(
    database: Database, caller: Caller, conversation_id: ConversationId, page: Page
) -> Response[bytes]:
    return bodies.reply(await database.read(lambda session: views.turn_page(session, caller, conversation_id, page)))


@post(f"{_ONE}/cancel", status_code=200, opt=rate_limit.EXEMPT)
async def cancel_turns(database: Database, caller: Caller, conversation_id: ConversationId) -> Response[bytes]:
    turn_ids = await database.write(lambda session: actions.cancel(session, caller, conversation_id))
    return bodies.reply(TurnsCancelled(turn_ids=turn_ids))


@post(f"{_ONE}/turns/{{turnId:str}}/resume", status_code=202, opt=rate_limit.EXEMPT)
async def resume_turn(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[bytes]:
    turn_id = parameters.path_id(request, "turnId")
    body = await bodies.read(request, SendToolOutcome)
    outcome = ToolOutcomeInput(
        type="tool_outcome", turn_id=turn_id, call_id=body.call_id, status=body.status, text=body.text
    )

    def admit(session: Session) -> Turn:
        access.require_open(session, caller, conversation_id)
        turn = turns.get(session, turn_id)
        if turn is None or turn.conversation_id != conversation_id:
            raise conversations.NotFound("Turn")
        access.require(session, caller, access.Resume(turn))
        actor = people.actor(session, caller.person_id)
        inbound = InboundMessage(source=WebSource(kind="web"), actor=actor, input=outcome)
        return turns.shown(session, [mailbox.admit_outcome(session, conversation_id, inbound)])[0]

    return bodies.reply(await database.write(admit))


ROUTES = [
    create_conversation,
    list_conversations,
    get_conversation,
    erase_conversation,
    send_message,
    list_messages,
    list_turns,
    cancel_turns,
    resume_turn,
]
