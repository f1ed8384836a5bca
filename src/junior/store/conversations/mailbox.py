"""The mailbox: the inputs that wait for a Turn. New ones enter by `admit`, and resumes and retries by `admit_*`."""

import sqlalchemy as sa

from junior.contract import (
    AgentMessageInput,
    AgentResultInput,
    BudgetFreedInput,
    CallReleasedInput,
    IdempotencyKeyRecord,
    InboundMessage,
    Input,
    MailboxRecord,
    MessageRecord,
    RedeliveryInput,
    ReviewInput,
    Source,
    TaskInput,
    TextInput,
    ToolOutcomeInput,
    TurnRecord,
)
from junior.store.conversations import conversations, leases, messages, review_items
from junior.store.db import Prepared, Session, rows, statements
from junior.store.edits import citations, quotes
from junior.store.people import pending_authorizations
from junior.store.tables import MailboxRow

BATCH = 200
"""The most inputs that join a history at once. The rest join before the next model request."""

_WITHOUT_MESSAGE = (ToolOutcomeInput, CallReleasedInput, RedeliveryInput, BudgetFreedInput)
_HERE = MailboxRow.conversation_id == sa.bindparam("id")
_EVERY = sa.select(MailboxRow).where(_HERE).order_by(MailboxRow.seq)
_OLDEST = Prepared(_EVERY.limit(BATCH))
_LAST_SEQ = Prepared(sa.select(sa.func.max(MailboxRow.seq)).where(_HERE))


class KeyConflict(Exception):
    """That idempotency key was already used for other content."""


class NotWaiting(Exception):
    """The Turn does not wait for that call, or its outcome is already here."""


def admit(session: Session, conversation_id: str, inbound: InboundMessage, *, key: str | None = None) -> str:
    """Store an input with its Message, ask for a wake, and return the Message's id. A key is admitted once."""
    assert not isinstance(inbound.input, _WITHOUT_MESSAGE)
    conversations.lock(session, conversation_id)
    if key and (known := admitted(session, conversation_id, key)):
        earlier = rows.get(session, MessageRecord, known)
        if earlier and earlier.text != inbound.input.text:
            raise KeyConflict
        return known
    actor_id = inbound.actor.person_id if inbound.actor else None
    message_id = messages.add(
        session,
        conversation_id,
        "user",
        inbound.input.text,
        source=inbound.source,
        actor_id=actor_id,
        files=(inbound.input.files or None) if isinstance(inbound.input, TextInput) else None,
        change=inbound.input.change if isinstance(inbound.input, ReviewInput) else None,
    ).message_id
    if key:
        keep_key(session, conversation_id, key, message_id)
    if actor_id and conversations.add_participant(session, conversation_id, actor_id):
        citations.withdraw_from_tree(session, conversation_id)
    for event in (inbound.input.events or []) if isinstance(inbound.input, TaskInput) else []:
        if event.subject:
            quotes.index_waiting(session, conversations.lock(session, conversation_id), event.subject)
    _append(session, conversation_id, inbound, message_id)
    return message_id


def admit_outcome(session: Session, conversation_id: str, inbound: InboundMessage) -> TurnRecord:
    """Store the outcome of a call that waits, which will resume its Turn. Raises `NotWaiting`."""
    outcome = inbound.input
    assert isinstance(outcome, ToolOutcomeInput), "words come through `admit`"
    conversations.lock(session, conversation_id)
    turn = rows.get(session, TurnRecord, outcome.turn_id)
    queued = [entry.input for entry in rows.select(session, MailboxRecord, _EVERY, id=conversation_id)]
    arrived = {other.call_id for other in queued if isinstance(other, ToolOutcomeInput)}
    arrived |= {other.call.call_id for other in queued if isinstance(other, CallReleasedInput)}
    if not turn or turn.conversation_id != conversation_id or outcome.call_id not in set(turn.waiting_on) - arrived:
        raise NotWaiting
    awaited = (item.approval or item.server_request for item in review_items.awaited_by(session, turn))
    to_review = [each.call for each in awaited if each]
    to_authorize = [call for each in pending_authorizations.of_turn(session, turn) for call in each.calls]
    if any(call.call_id == outcome.call_id for call in [*to_review, *to_authorize]):
        raise NotWaiting  # only its review item or its authorization may settle it
    admit_resume(session, conversation_id, inbound)
    return turn


def admit_resume(session: Session, conversation_id: str, inbound: InboundMessage) -> None:
    """Store an input that resumes a Turn, and makes no Message."""
    conversations.touch(session, conversation_id)
    _append(session, conversation_id, inbound, None)


def admit_redelivery(session: Session, message: MessageRecord, source: Source) -> None:
    """Ask for another Delivery of a Message. That is no new content, so it does not put off expiry."""
    inbound = InboundMessage(source=source, input=RedeliveryInput(type="redelivery", attempts=0))
    _append(session, message.conversation_id, inbound, message.message_id)


def resumed_turn(content: Input) -> str | None:
    """The Turn that an input resumes, if it does."""
    match content:
        case ToolOutcomeInput() | CallReleasedInput() | AgentResultInput() | AgentMessageInput() | BudgetFreedInput():
            return content.turn_id
        case TextInput() | TaskInput() | ReviewInput() | RedeliveryInput():
            return None


def withdraw(session: Session, message: MessageRecord) -> None:
    """Take an input out of the mailbox. Its Message stays."""
    conversations.lock(session, message.conversation_id)
    statement = sa.delete(MailboxRow).where(_HERE, MailboxRow.message_id == message.message_id)
    session.connection.execute(statement, {"id": message.conversation_id})


def admitted(session: Session, conversation_id: str, key: str) -> str | None:
    """The id of the Message that was admitted with that key, if any. The Message may since have been removed."""
    known = rows.get(session, IdempotencyKeyRecord, conversation_id, key)
    return known.message_id if known else None


def keep_key(session: Session, conversation_id: str, key: str, message_id: str) -> None:
    rows.insert(session, IdempotencyKeyRecord(conversation_id=conversation_id, key=key, message_id=message_id))


def revise(session: Session, message: MessageRecord, text: str | None) -> None:
    """Change a Message's text, or remove the Message if `text` is None. An input that still waits follows suit."""
    conversations.touch(session, message.conversation_id)
    its_input = _EVERY.where(MailboxRow.message_id == message.message_id)
    entry = rows.first(session, MailboxRecord, its_input, id=message.conversation_id)
    if text is None:
        messages.remove(session, message)
        withdraw(session, message)
    else:
        rows.update(session, message, text=text)
        if entry:
            rows.update(session, entry, input=rows.changed(entry.input, text=text))


def waiting(session: Session, conversation_id: str) -> list[MailboxRecord]:
    """The oldest inputs that wait, in order, up to `BATCH` of them."""
    return rows.select(session, MailboxRecord, _OLDEST, id=conversation_id)


def new_work(session: Session, conversation_id: str) -> list[MailboxRecord]:
    """All the inputs that would start or steer a Turn, in order. A bad row stays, for a worker to report."""
    entries, _ = rows.select_valid(session, MailboxRecord, _EVERY, id=conversation_id)
    return [entry for entry in entries if not (resumed_turn(entry.input) or isinstance(entry.input, RedeliveryInput))]


def is_empty(session: Session, conversation_id: str) -> bool:
    """Whether no input waits. No row is decoded, so a bad row counts like any other."""
    return statements.scalar(session, _LAST_SEQ, {"id": conversation_id}) is None


def take(session: Session, entry: MailboxRecord, turn: TurnRecord) -> None:
    """Remove an input from the mailbox, and give its Message to the Turn."""
    rows.delete(session, entry)
    if entry.message_id:
        messages.assign(session, entry.message_id, turn.turn_id)


def _append(session: Session, conversation_id: str, inbound: InboundMessage, message_id: str | None) -> None:
    last_seq = statements.scalar(session, _LAST_SEQ, {"id": conversation_id}) or 0
    if last_seq and conversations.lock(session, conversation_id).due_at is None:
        waiting(session, conversation_id)  # raises if the bad row that set the Conversation aside is still there
    entry = MailboxRecord(
        conversation_id=conversation_id,
        seq=last_seq + 1,
        message_id=message_id,
        source=inbound.source,
        actor_id=inbound.actor.person_id if inbound.actor else None,
        input=inbound.input,
    )
    rows.insert(session, entry)
    leases.wake(session, conversation_id)
