"""Plugin dispatches: work that another program asks for."""

from junior.automations import destinations
from junior.contract import (
    CreateDispatch,
    Dispatch,
    DispatchAccepted,
    DispatchRecord,
    InboundMessage,
    PluginDispatchSource,
    TaskInput,
    TaskInstructions,
)
from junior.store import access
from junior.store.access import Caller
from junior.store.automations import by_key
from junior.store.conversations import conversations, mailbox, messages, turns
from junior.store.db import Session, ids, rows


def find_by_key(session: Session, asked: CreateDispatch) -> DispatchAccepted | None:
    record = by_key.dispatch(session, asked.plugin, asked.idempotency_key)
    return DispatchAccepted(dispatch_id=record.dispatch_id, conversation_id=record.conversation_id) if record else None


def admit(
    session: Session, caller: Caller, asked: CreateDispatch, place: destinations.Place | None
) -> DispatchAccepted:
    record = DispatchRecord(
        dispatch_id=ids.new("d"),
        plugin=asked.plugin,
        key=asked.idempotency_key,
        conversation_id=ids.new("c"),
        creator_id=caller.person_id,
    )
    if not rows.insert_if_new(session, record) and (earlier := find_by_key(session, asked)):
        return earlier
    destinations.start_conversation(session, record.conversation_id, place, None, asked.input)
    source = PluginDispatchSource(kind="plugin_dispatch", plugin=asked.plugin, dispatch_id=record.dispatch_id)
    task_input = TaskInput(
        type="task",
        text=asked.input,
        about=f"plugin:{asked.plugin}",
        orders=[TaskInstructions(instructions=asked.input)],
    )
    mailbox.admit(session, record.conversation_id, InboundMessage(source=source, input=task_input))
    return DispatchAccepted(dispatch_id=record.dispatch_id, conversation_id=record.conversation_id)


def get(session: Session, caller: Caller, dispatch_id: str) -> Dispatch:
    if (record := rows.get(session, DispatchRecord, dispatch_id)) is None:
        raise conversations.NotFound("dispatch")
    conversation = conversations.get(session, record.conversation_id)
    was_purged = conversation.transcript_purged_at is not None
    may_read = access.may(session, caller, access.Open(conversation))
    turn = turns.first(session, record.conversation_id)
    return Dispatch(
        dispatch_id=record.dispatch_id,
        conversation_id=record.conversation_id,
        plugin=record.plugin,
        status=turn.status if turn else "cancelled" if was_purged else "pending",
        reply=(messages.last_reply(session, turn) or None) if turn and may_read else None,
    )
