"""A Turn's states, and every change between them. No other module writes a Turn's `status`.

| From            | To        | By              | When                                                               |
|-----------------|-----------|-----------------|--------------------------------------------------------------------|
|                 | running   | `start`         | A worker takes the oldest input.                                   |
| running         | running   | `count_attempt` | A new Run takes over, after a crash, a hand-back or a wait.        |
| running         | running   | `begin_outage`  | The model is down. Its next response ends the outage.              |
| running         | running   | `begin_failing` | The Turn cannot go on, and its notice is still to be delivered.    |
| running         | failed    | `finish`        | That notice is delivered.                                          |
| running         | paused    | `finish`        | The model is done, but a call or a child has an outcome to come.   |
| running         | completed | `finish`        | The model is done, and its reply is delivered.                     |
| running         | paused    | `finish`        | A budget holds it, and the notice of that is delivered.            |
| paused          | running   | `resume`        | An outcome, a released call or another agent's message arrives.    |
| paused          | running   | `resume`        | The budget that held it has room again.                            |
| running, paused | cancelled | `cancel`        | Someone stops it, or its Actor, task, Watch or parent is gone.     |
| running, paused | cancelled | `stop`          | Its Conversation is purged.                                        |
"""

from collections.abc import Sequence
from typing import Literal

from junior import sources
from junior.contract import (
    AgentResultInput,
    CallReleasedInput,
    MailboxRecord,
    ToolOutcomeInput,
    TurnError,
    TurnRecord,
    TurnStatus,
    TurnStatusChanged,
)
from junior.store.conversations import (
    children,
    conversations,
    leases,
    mailbox,
    messages,
    review_items,
    stream,
    turn_output,
    turns,
)
from junior.store.db import Session, ids, rows
from junior.store.people import pending_authorizations
from junior.store.tables import TurnFields


def start(session: Session, first: MailboxRecord) -> TurnRecord:
    turn_id = ids.new("t")
    turn = TurnRecord(
        turn_id=turn_id,
        conversation_id=first.conversation_id,
        seq=_announce(session, first.conversation_id, turn_id, "running"),
        source=first.source,
        actor_id=first.actor_id,
        status="running",
        checkpoint=0,
        attempts=1,
        seconds=0.0,
        tool_calls=0,
        usage=turn_output.NO_USAGE,
        waiting_on=[],
        on_advisor=conversations.lock(session, first.conversation_id).advisor,
        created_at=session.now,
    )
    return rows.insert(session, turn)


def count_attempt(session: Session, turn: TurnRecord) -> TurnRecord:
    return rows.update(session, turn, attempts=turn.attempts + 1)


def refund_attempt(session: Session, turn: TurnRecord) -> None:
    """Keep a Run from counting toward the limit of attempts, since it ends through no fault of the Turn's."""
    rows.update(session, turn, attempts=max(turn.attempts - 1, 0))


def begin_outage(session: Session, turn: TurnRecord) -> TurnRecord:
    return rows.update(session, turn, outage_since=turn.outage_since or session.now)


def begin_failing(session: Session, turn: TurnRecord, error: TurnError) -> TurnRecord:
    notice = f"Sorry, I could not finish this. {error.detail} (Turn {turn.turn_id})"
    messages.add(session, turn.conversation_id, "system", notice, turn_id=turn.turn_id)
    return rows.update(session, turn, error=error)


def finish(session: Session, turn: TurnRecord) -> TurnRecord:
    """Stop a running Turn that has nothing left to do or to deliver."""
    if turn.error:
        return stop(session, turn, "failed")
    return stop(session, turn, "paused" if turn.waiting_on or turn.awaiting or turn.held_at else "completed")


def resume(session: Session, turn: TurnRecord, entries: Sequence[MailboxRecord]) -> TurnRecord:
    """Run a paused Turn again. It no longer waits for the calls and children that those inputs answer."""
    inputs = [entry.input for entry in entries]
    released = [each.call for each in inputs if isinstance(each, CallReleasedInput)]
    arrived = {each.call_id for each in inputs if isinstance(each, ToolOutcomeInput)}
    arrived |= {call.call_id for call in released}
    answered = {message_id for each in inputs if isinstance(each, AgentResultInput) for message_id in each.answers}
    _announce(session, turn.conversation_id, turn.turn_id, "running")
    return rows.update(
        session,
        turn,
        status="running",
        attempts=1,
        held_at=None,
        waiting_on=[call_id for call_id in turn.waiting_on if call_id not in arrived],
        released=released or None,
        released_at=session.now if released else None,
        awaiting=[message_id for message_id in turn.awaiting or [] if message_id not in answered] or None,
    )


def cancel_conversation(session: Session, conversation_id: str, person_id: str | None = None) -> list[TurnRecord]:
    """Stop a Conversation and its children, at that person's request: cancel the running and paused Turns.

    If no Turn is running, a worker may be about to start one. So the person's own waiting input is cancelled, or else
    the next input if it speaks for nobody. Other inputs get their Turns.
    """
    conversations.lock(session, conversation_id)
    if not turns.running(session, conversation_id):
        waiting = mailbox.new_work(session, conversation_id)
        own = [entry for entry in waiting if person_id and entry.actor_id == person_id]
        if stopped := own or [entry for entry in waiting[:1] if entry.actor_id is None]:
            start_to_cancel(session, stopped[0])
    cancelled = [cancel(session, turn) for turn in turns.unfinished(session, conversation_id)]
    for child_id in children.at_work(session, conversation_id):
        cancel_conversation(session, child_id, person_id)
    return cancelled


def start_to_cancel(session: Session, entry: MailboxRecord) -> TurnRecord:
    """Give a waiting input a Turn that no worker will run, so that people see what became of the input."""
    turn = start(session, entry)
    mailbox.take(session, entry, turn)
    past_history = conversations.lock(session, entry.conversation_id).last_step_seq + 1  # so it has no open call
    return rows.update(session, turn, checkpoint=past_history)


def cancel(session: Session, turn: TurnRecord, *, withdraw_steers: bool = True) -> TurnRecord:
    """Cancel a Turn and its children's work for it. Lock its Conversation before reading the Turn.

    The inputs that waited to steer it are withdrawn: they end with this Turn, and the model never reads them.
    """
    if turn.status == "running":
        for entry in _steering_inputs(session, turn) if withdraw_steers else []:
            mailbox.take(session, entry, turn)
        turn = turn_output.close_calls(
            session, turn, "unknown", "The Turn was cancelled during this call: outcome unknown."
        )
        leases.revoke(session, turn.conversation_id)
        leases.wake(session, turn.conversation_id)
    return stop(session, turn, "cancelled")


def stop(
    session: Session, turn: TurnRecord, status: Literal["paused", "completed", "failed", "cancelled"]
) -> TurnRecord:
    """Write the status, and report it to a parent. A Turn that ends also drops everything that it waited for."""
    _announce(session, turn.conversation_id, turn.turn_id, status)
    if status == "paused":
        stopped = rows.update(session, turn, status=status)
    else:
        for item in review_items.awaited_by(session, turn):
            closed = review_items.close(session, item, "closed", server_request=None)
            if closed.approval:
                review_items.record_approval(session, closed, "approval.withdrawn")
        for authorization in pending_authorizations.of_turn(session, turn):
            rows.delete(session, authorization)
        cleared = TurnFields(
            waiting_on=[], released=None, awaiting=None, footnote=None, outage_since=None, held_at=None
        )
        stopped = rows.update(session, turn, **cleared | {"status": status, "ended_at": session.now})
        _cancel_children(session, turn.awaiting or [])
    children.report(session, stopped)
    return stopped


def _announce(session: Session, conversation_id: str, turn_id: str, status: TurnStatus) -> int:
    event = TurnStatusChanged(type="turn.status", turn_id=turn_id, status=status)
    return stream.append(session, conversation_id, event)


def _cancel_children(session: Session, message_ids: Sequence[str]) -> None:
    """Stop the children's work on those inputs, since nobody waits for it any more."""
    for message in messages.with_ids(session, message_ids):
        if (turn := turns.get(session, message.turn_id) if message.turn_id else None) is None:
            mailbox.withdraw(session, message)
        elif turn.status in ("running", "paused") and not children.askers(session, turn):
            cancel(session, turn, withdraw_steers=False)  # another Turn of the parent may have sent them


def _steering_inputs(session: Session, turn: TurnRecord) -> list[MailboxRecord]:
    """The waiting inputs with the Turn's Actor and Delivery, even those behind another person's input."""
    has_location = conversations.lock(session, turn.conversation_id).location is not None
    return [
        entry
        for entry in mailbox.new_work(session, turn.conversation_id)
        if entry.actor_id == turn.actor_id
        and not (has_location and sources.has_delivery(entry.source) != sources.has_delivery(turn.source))
        and sources.review_thread_id(entry.source) == sources.review_thread_id(turn.source)
    ]
