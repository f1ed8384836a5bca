"""What each tool does. Their names, descriptions and schemas are generated from schemas/mcp/ into `tools.json`."""

import json
from importlib import resources
from typing import Any, assert_never

from junior.contract import (
    ConversationFilter,
    CreateConversation,
    ListReviewItemsArguments,
    ListTasksArguments,
    McpSource,
    MessageSent,
    ReadConversationArguments,
    ReviewFilter,
    SearchConversationsArguments,
    SendMessage,
    SendMessageArguments,
    StopTurnArguments,
    TaskPages,
    TranscriptPage,
    TurnsCancelled,
    WaitForReplyArguments,
    wire,
)
from junior.contract.base import Contract
from junior.errors import Invalid
from junior.review import desk
from junior.store.access import Caller
from junior.store.automations.tasks import Kind
from junior.store.conversations import conversations as stored
from junior.store.conversations import mailbox, messages
from junior.store.db import Database, Page, Session, rows
from junior.store.people import tokens
from junior.store.reports import views
from junior_api import bodies
from junior_api.actions import conversations, tasks
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.mcp import replies
from junior_api.problems import Refusal

Arguments = (
    SendMessageArguments
    | WaitForReplyArguments
    | StopTurnArguments
    | SearchConversationsArguments
    | ReadConversationArguments
    | ListReviewItemsArguments
    | ListTasksArguments
)
ARGUMENTS: dict[str, type[Arguments]] = {
    "sendMessage": SendMessageArguments,
    "waitForReply": WaitForReplyArguments,
    "stopTurn": StopTurnArguments,
    "searchConversations": SearchConversationsArguments,
    "readConversation": ReadConversationArguments,
    "listReviewItems": ListReviewItemsArguments,
    "listTasks": ListTasksArguments,
}
DEFINITIONS: list[dict[str, Any]] = json.loads((resources.files(__package__) / "tools.json").read_bytes())

_READ_ONLY = {each["name"] for each in DEFINITIONS if each["annotations"]["readOnlyHint"]}
_LIMIT = 20
"""Less than the API's page, since a result fills a model's context."""


def is_offered(request: AnyRequest, name: str) -> bool:
    return name in _READ_ONLY or tokens.may_write(callers.token(request))


def parse(name: str, sent: object) -> Arguments:
    """Check a call's arguments. Some clients and models send null or "" for one that they mean to leave out."""
    if isinstance(sent, dict):
        sent = {key: value for key, value in sent.items() if value not in (None, "")}
    with bodies.explained():
        return wire.parse(ARGUMENTS[name], sent)


async def call(request: AnyRequest, name: str, sent: object, waiter: replies.Waiter) -> Contract:
    """Run a tool as the request's caller. Raises what the API's routes raise."""
    if name not in _READ_ONLY:
        callers.require_write_scope(callers.token(request))
    asked, caller = parse(name, sent), callers.caller(request)
    database: Database = request.app.state.database
    await callers.recheck(request, about=_about(asked))
    match asked:
        case SendMessageArguments():
            return await database.write(_send, caller, asked, request.app.state.settings.junior_mailbox_limit)
        case WaitForReplyArguments():
            return await replies.wait(request, asked, waiter)
        case StopTurnArguments():
            return TurnsCancelled(turn_ids=await database.write(conversations.cancel, caller, asked.conversation_id))
        case SearchConversationsArguments():
            page = Page(asked.limit or _LIMIT, asked.cursor)
            return await database.read(views.conversation_page, caller, page, rows.convert(asked, ConversationFilter))
        case ReadConversationArguments():
            return await database.read(_read, caller, asked)
        case ListReviewItemsArguments():
            wanted = ReviewFilter(view=asked.view or "open", conversation_id=asked.conversation_id)
            return await database.read(desk.page, caller, Page(asked.limit or _LIMIT, asked.cursor), wanted)
        case ListTasksArguments():
            return await database.read(_list_tasks, caller, asked)
        case _:
            assert_never(asked)


def is_unlimited(session: Session, caller: Caller, asked: Arguments) -> bool:
    """Whether a call passes the rate limit, as in the API: it stops work, or repeats a message that is stored."""
    if isinstance(asked, SendMessageArguments) and (key := conversations.idempotency_key(caller, _body(asked))):
        conversation_id = asked.conversation_id or conversations.keyed_id(caller, _creation_key(asked))
        return mailbox.admitted(session, conversation_id, key) is not None
    return isinstance(asked, StopTurnArguments)


def _about(asked: Arguments) -> dict[str, str]:
    """What the same route of the API would name in its path."""
    if isinstance(asked, SearchConversationsArguments | ListReviewItemsArguments | ListTasksArguments):
        return {}
    return {"conversationId": asked.conversation_id} if asked.conversation_id else {}


def _send(session: Session, caller: Caller, asked: SendMessageArguments, mailbox_limit: int) -> MessageSent:
    if not asked.text.strip(" \t\r\n"):
        raise Invalid("text: a Message needs more than blank space")
    wanted = CreateConversation(visibility=asked.visibility)
    conversation_id = asked.conversation_id or conversations.create(session, caller, wanted, _creation_key(asked))
    source = McpSource(kind="mcp")
    message_id = conversations.send(session, caller, conversation_id, _body(asked), mailbox_limit, source)
    # A key outlasts a purge. The API's holds for one Conversation, but here it would swallow the start of a new one.
    if not messages.with_ids(session, [message_id]):
        raise Refusal("idempotency_conflict", "That idempotencyKey's Message is erased or expired. Use another.")
    # Whoever asks for a private Conversation must not be heard in a public one.
    actual = stored.root(session, stored.get(session, conversation_id)).visibility or "private"
    if asked.visibility not in (None, actual):
        raise Invalid(f"visibility: this Conversation is {actual}, and a message cannot change that")
    return MessageSent(conversation_id=conversation_id, message_id=message_id)


def _body(asked: SendMessageArguments) -> SendMessage:
    return SendMessage(text=asked.text, idempotency_key=asked.idempotency_key)


def _creation_key(asked: SendMessageArguments) -> str | None:
    return asked.idempotency_key and f"mcp:{asked.idempotency_key}"


def _read(session: Session, caller: Caller, asked: ReadConversationArguments) -> TranscriptPage:
    page = Page(asked.limit or _LIMIT, asked.cursor, asked.order)
    found = views.message_page(session, caller, asked.conversation_id, page)
    conversation = views.conversation(session, caller, asked.conversation_id)
    return TranscriptPage(conversation=conversation, messages=found.items, next_cursor=found.next_cursor)


def _list_tasks(session: Session, caller: Caller, asked: ListTasksArguments) -> TaskPages:
    if asked.cursor and not asked.kind:
        raise Invalid("cursor: say which `kind` of task it continues")
    page = Page(asked.limit or _LIMIT, asked.cursor)
    kinds: list[Kind] = [asked.kind] if asked.kind else ["scheduled", "event"]
    return TaskPages.model_validate({kind: tasks.list_page(session, caller, kind, page) for kind in kinds})
