"""Turns: their status, and what they add to the history, the transcript and the event stream."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from junior import sources
from junior.contract import (
    MailboxRecord,
    ModelResponse,
    ModelUsage,
    ReleasedCall,
    ToolCall,
    ToolFinished,
    ToolResult,
    ToolStarted,
    ToolStatus,
    Turn,
    TurnError,
    TurnRecord,
    TurnStatus,
    TurnStatusChanged,
    Usage,
    UserInput,
)
from junior.store.conversations import children, conversations, leases, mailbox, messages, review_items, steps, stream
from junior.store.db import ids, rows
from junior.store.db.session import Session
from junior.store.db.statements import Prepared
from junior.store.people import pending_authorizations, people
from junior.store.tables import ConversationRow, MailboxRow, TurnRow
from junior.text import tags

_NO_USAGE = Usage(input_tokens=0, output_tokens=0)
_MOST_UPDATES = 8
_UPDATES_LEFT_OUT = "Some progress updates were not posted here. They are on this conversation's page in the dashboard."

_HERE = sa.select(TurnRow).where(TurnRow.conversation_id == sa.bindparam("id"))
_RUNNING = Prepared(
    _HERE.where(TurnRow.status == sa.literal_column("'running'"))
)  # spelled out, so that the partial index is used
_IS_UNFINISHED = TurnRow.status.in_(["running", "paused"])
_UNFINISHED = _HERE.where(_IS_UNFINISHED).order_by(TurnRow.seq)


def start(session: Session, first: MailboxRecord) -> TurnRecord:
    turn_id = ids.new("t")
    started = TurnStatusChanged(type="turn.status", turn_id=turn_id, status="running")
    turn = TurnRecord(
        turn_id=turn_id,
        conversation_id=first.conversation_id,
        seq=stream.append(session, first.conversation_id, started),
        source=first.source,
        actor_id=first.actor_id,
        status="running",
        checkpoint=0,
        attempts=1,
        seconds=0.0,
        tool_calls=0,
        usage=_NO_USAGE,
        waiting_on=[],
        created_at=session.now,
    )
    return rows.insert(session, turn)


def get(session: Session, turn_id: str) -> TurnRecord | None:
    return rows.get(session, TurnRecord, turn_id)


def with_ids(session: Session, turn_ids: Collection[str]) -> list[TurnRecord]:
    return rows.select(session, TurnRecord, sa.select(TurnRow).where(TurnRow.turn_id.in_(turn_ids)))


def first(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.first(session, TurnRecord, _HERE.order_by(TurnRow.seq).limit(1), id=conversation_id)


def running(session: Session, conversation_id: str) -> TurnRecord | None:
    return rows.first(session, TurnRecord, _RUNNING, id=conversation_id)


def unfinished(session: Session, conversation_id: str) -> list[TurnRecord]:
    return rows.select(session, TurnRecord, _UNFINISHED, id=conversation_id)


def at_work_in(session: Session, channel_id: str) -> list[str]:
    """The Conversations of a channel that have unfinished work."""
    return at_work(session, ConversationRow.channel_id == channel_id)


def at_work(session: Session, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """The Conversations that meet the conditions, and have a running Turn, a paused Turn or a waiting input."""
    conversation_id = ConversationRow.conversation_id
    has_turn = sa.exists().where(TurnRow.conversation_id == conversation_id, _IS_UNFINISHED)
    has_input = sa.exists().where(MailboxRow.conversation_id == conversation_id)
    statement = sa.select(conversation_id).where(*conditions, has_turn | has_input).order_by(conversation_id)
    return list(session.connection.scalars(statement))


def set_status(session: Session, turn: TurnRecord, status: TurnStatus) -> TurnRecord:
    stream.append(
        session, turn.conversation_id, TurnStatusChanged(type="turn.status", turn_id=turn.turn_id, status=status)
    )
    match status:
        case "running":
            return rows.update(session, turn, status=status, attempts=1)
        case "paused":
            stopped = rows.update(session, turn, status=status)
        case "completed" | "failed" | "cancelled":
            for item in review_items.approvals_of(session, turn):
                review_items.close(session, item, "closed")
            for authorization in pending_authorizations.of_turn(session, turn):
                rows.delete(session, authorization)
            stopped = rows.update(
                session,
                turn,
                status=status,
                waiting_on=[],
                released=None,
                awaiting=None,
                footnote=None,
                outage_since=None,
                ended_at=session.now,
            )
            _call_off(session, turn.awaiting or [])
    children.report(session, stopped)
    return stopped


def _call_off(session: Session, asked: Sequence[str]) -> None:
    """Stop the children's work on those inputs, since nobody waits for it any more."""
    for message in messages.with_ids(session, asked):
        if (turn := get(session, message.turn_id) if message.turn_id else None) is None:
            mailbox.withdraw(session, message)
        elif turn.status in ("running", "paused") and not children.askers(session, turn):
            cancel_one(session, turn, withdraw_steers=False)  # another Turn of the parent may have sent them


def add_response(
    session: Session, turn: TurnRecord, response: ModelResponse, *, limit_updates: bool = False
) -> TurnRecord:
    """Store the Step, its Message and its usage together, so that each exists exactly once.

    A progress update is text that comes while calls or children are still to finish.
    """
    step = steps.append(session, turn, response)
    calls = [part for part in response.parts if isinstance(part, ToolCall)]
    if text := steps.words(response).strip():
        is_limited = limit_updates and bool(calls or turn.awaiting)
        is_excess = is_limited and messages.replies_since_input(session, turn.turn_id) >= _MOST_UPDATES
        if is_excess:
            turn = add_footnote(session, turn, _UPDATES_LEFT_OUT)
        elif turn.footnote:
            text, turn = f"{text}\n\n{turn.footnote}", rows.update(session, turn, footnote=None)
        messages.add(session, turn.conversation_id, "assistant", text, turn_id=turn.turn_id, excess_update=is_excess)
        messages.mark_replied(session, turn.turn_id)
    for call in calls:
        started = ToolStarted(type="tool.started", turn_id=turn.turn_id, call_id=call.call_id, name=call.name)
        stream.append(session, turn.conversation_id, started)
    tool_calls = turn.tool_calls + len(calls)
    return add_usage(session, turn, response, checkpoint=step.seq, tool_calls=tool_calls, outage_since=None)


def add_footnote(session: Session, turn: TurnRecord, footnote: str) -> TurnRecord:
    """Have the Turn's next reply end with that sentence, once."""
    if footnote in (turn.footnote or ""):
        return turn
    return rows.update(session, turn, footnote=" ".join(filter(None, [turn.footnote, footnote])))


def add_usage(session: Session, turn: TurnRecord, response: ModelResponse, **changes: object) -> TurnRecord:
    """Count a response, which need not make a Step: a summary does not. `changes` are written along with it."""
    model = response.model if turn.model is None else turn.model
    others = {each.model: each.usage for each in turn.other_usage or []}
    if response.model != model:
        others[response.model] = _sum(others.get(response.model, _NO_USAGE), response.usage)
    shares = [ModelUsage(model=name, usage=usage) for name, usage in others.items()]
    usage = _sum(turn.usage, response.usage)
    return rows.update(session, turn, usage=usage, model=model, other_usage=shares or None, **changes)


def add_result(session: Session, turn: TurnRecord, result: ToolResult) -> TurnRecord:
    """A released call had its result when it began to wait, so this one comes as a prompt part."""
    if any(call.call_id == result.call_id for call in turn.released or []):
        part = tags.outcome(result.call_id, result.status, result.text)
        ran = ReleasedCall(call_id=result.call_id, status=result.status, started_at=turn.released_at or session.now)
        step = steps.append(session, turn, UserInput(type="user_input", parts=[part], released=ran))
        left = [call for call in turn.released or [] if call.call_id != result.call_id]
        turn = rows.update(session, turn, checkpoint=step.seq, released=left or None)
    else:
        steps.append(session, turn, result)
    finished = ToolFinished(
        type="tool.finished", turn_id=turn.turn_id, call_id=result.call_id, name=result.name, status=result.status
    )
    stream.append(session, turn.conversation_id, finished)
    if result.status == "waiting":
        return rows.update(session, turn, waiting_on=[*turn.waiting_on, result.call_id])
    return turn


def add_error(session: Session, turn: TurnRecord, error: TurnError) -> TurnRecord:
    notice = f"Sorry, I could not finish this. {error.detail} (Turn {turn.turn_id})"
    messages.add(session, turn.conversation_id, "system", notice, turn_id=turn.turn_id)
    return rows.update(session, turn, error=error)


def close_calls(session: Session, turn: TurnRecord, status: ToolStatus, text: str) -> TurnRecord:
    """Give each open call a result, since providers refuse a history that lacks one."""
    for call in turn.released or steps.open_calls(session, turn):
        result = ToolResult(type="tool_result", call_id=call.call_id, name=call.name, status=status, text=text)
        turn = add_result(session, turn, result)
    return turn


def cancel(session: Session, conversation_id: str, person_id: str | None = None) -> list[TurnRecord]:
    """Stop a Conversation and its children, at that person's request: cancel the running and paused Turns.

    If no Turn is running, a worker may be about to start one. So the person's own waiting input is cancelled, or else
    the next input if it speaks for nobody. Other inputs get their Turns.
    """
    conversations.lock(session, conversation_id)
    if not running(session, conversation_id):
        waiting = mailbox.new_work(session, conversation_id)
        own = [entry for entry in waiting if person_id and entry.actor_id == person_id]
        if stopped := own or [entry for entry in waiting[:1] if entry.actor_id is None]:
            start_to_cancel(session, stopped[0])
    cancelled = [cancel_one(session, turn) for turn in unfinished(session, conversation_id)]
    for child_id in children.at_work(session, conversation_id):
        cancel(session, child_id, person_id)
    return cancelled


def start_to_cancel(session: Session, entry: MailboxRecord) -> TurnRecord:
    """Give a waiting input a Turn that no worker will run, so that people see what became of the input."""
    turn = start(session, entry)
    mailbox.take(session, entry, turn)
    past_history = conversations.lock(session, entry.conversation_id).last_step_seq + 1  # so it has no open call
    return rows.update(session, turn, checkpoint=past_history)


def cancel_one(session: Session, turn: TurnRecord, *, withdraw_steers: bool = True) -> TurnRecord:
    """Cancel a Turn and its children's work for it. Lock its Conversation before reading the Turn.

    The inputs that waited to steer it are withdrawn: they end with this Turn, and the model never reads them.
    """
    if turn.status == "running":
        for entry in _steers(session, turn) if withdraw_steers else []:
            mailbox.take(session, entry, turn)
        turn = close_calls(session, turn, "unknown", "The Turn was cancelled during this call: outcome unknown.")
        leases.revoke(session, turn.conversation_id)
        leases.wake(session, turn.conversation_id)
    return set_status(session, turn, "cancelled")


def _steers(session: Session, turn: TurnRecord) -> list[MailboxRecord]:
    """The waiting inputs with the Turn's Actor and Delivery, even those behind another person's input."""
    has_location = conversations.lock(session, turn.conversation_id).location is not None
    return [
        entry
        for entry in mailbox.new_work(session, turn.conversation_id)
        if entry.actor_id == turn.actor_id
        and not (has_location and sources.has_delivery(entry.source) != sources.has_delivery(turn.source))
    ]


def shown(session: Session, records: Sequence[TurnRecord]) -> list[Turn]:
    """The Turns as people read them, with their Actors."""
    actors = people.actors(session, (record.actor_id for record in records))
    return [
        Turn(
            turn_id=record.turn_id,
            source=record.source,
            actor=actors.get(record.actor_id),
            status=record.status,
            usage=record.usage,
            waiting_on=record.waiting_on or None,
            awaits_children=bool(record.awaiting) or None,
            error=record.error,
            created_at=record.created_at,
            ended_at=record.ended_at,
        )
        for record in records
    ]


def _sum(spent: Usage, more: Usage) -> Usage:
    costs = [usage.cost_usd for usage in (spent, more) if usage.cost_usd is not None]
    return Usage(
        input_tokens=spent.input_tokens + more.input_tokens,
        output_tokens=spent.output_tokens + more.output_tokens,
        cost_usd=round(sum(costs), 10) if costs else None,
    )
