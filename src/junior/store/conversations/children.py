"""How parent and child Turns relate: who asked, who still works, and reporting a child's outcome."""

import itertools
from collections import defaultdict

import sqlalchemy as sa

from junior import sources
from junior.contract import AgentInvocationSource, AgentResultInput, AgentRun, InboundMessage, ToolResult, TurnRecord
from junior.store.conversations import conversations, mailbox, messages, steps, turns
from junior.store.db import Session, rows
from junior.store.tables import ConversationRow, MailboxRow, TurnRow


def askers(session: Session, turn: TurnRecord) -> list[tuple[TurnRecord, list[str]]]:
    """The parent's unfinished Turns whose inputs this child's Turn has taken, each with those inputs' ids."""
    asked = defaultdict(list)
    for message in messages.of_turn(session, turn.turn_id):
        if invocation := message.source and sources.invocation(message.source):
            asked[invocation.turn_id].append(message.message_id)
    found = ((turns.get(session, turn_id), inputs) for turn_id, inputs in asked.items())
    return [(asker, inputs) for asker, inputs in found if asker and asker.status in ("running", "paused")]


def report(session: Session, turn: TurnRecord) -> None:
    """Send a child Turn's outcome to its askers.

    Call it in the transaction that stops the Turn, so that the outcome is sent exactly once.
    """
    child = conversations.lock(session, turn.conversation_id)
    if not child.parent_conversation_id:
        return
    is_paused = turn.status == "paused"
    handed = [each.text for each in messages.of_turn(session, turn.turn_id) if each.files and each.role == "system"]
    for asker, inputs in askers(session, turn):
        result = AgentResultInput(
            type="agent_result",
            turn_id=asker.turn_id,
            status=turn.status,
            text="\n".join(
                filter(None, [messages.last_reply(session, turn), *handed, *_reasons_to_wait(session, turn)])
            ),
            answers=[] if is_paused else inputs,
            name=child.name,
            title=child.title,
            waiting_on=" ".join(turn.waiting_on) if is_paused else None,
        )
        mailbox.admit_resume(session, asker.conversation_id, InboundMessage(source=source(turn), input=result))


def _reasons_to_wait(session: Session, turn: TurnRecord) -> list[str]:
    payloads = (step.payload for step in steps.backwards(session, turn.conversation_id))
    reasons = (
        f"{result.name} ({result.call_id}): {result.text}"
        for result in payloads
        if isinstance(result, ToolResult) and result.call_id in turn.waiting_on
    )
    return list(itertools.islice(reasons, len(turn.waiting_on)))[::-1]


def will_resume(session: Session, turn: TurnRecord) -> bool:
    """Whether a paused Turn will go on by itself, because a child still works or a resume is in the mailbox."""
    # Check in the order in which work moves (child, then mailbox), since PostgreSQL shows commits between statements.
    for asked in messages.with_ids(session, turn.awaiting or []):
        if asked.turn_id is None or asked.turn_id in _to_resume(session, asked.conversation_id):
            return True
        taker = turns.get(session, asked.turn_id)
        if taker is None or taker.status == "running":
            return True
    return turn.turn_id in _to_resume(session, turn.conversation_id) or turns.get(session, turn.turn_id) != turn


def _to_resume(session: Session, conversation_id: str) -> list[str | None]:
    return [mailbox.resumed_turn(entry.input) for entry in mailbox.waiting(session, conversation_id)]


def source(turn: TurnRecord) -> AgentInvocationSource:
    return AgentInvocationSource(kind="agent_invocation", conversation_id=turn.conversation_id, turn_id=turn.turn_id)


def root_turn_id(turn: TurnRecord | AgentRun) -> str:
    """The parent's Turn that a child's Turn works for. Any other Turn is its own root."""
    return (sources.invocation(turn.source) or turn).turn_id


def root_turn(session: Session, turn: TurnRecord) -> TurnRecord:
    root_id = root_turn_id(turn)
    return turn if root_id == turn.turn_id else turns.get(session, root_id) or turn


def at_work(session: Session, parent_id: str) -> list[str]:
    """The children that have a running Turn or a waiting input."""
    child_id = ConversationRow.conversation_id
    running = sa.exists().where(TurnRow.conversation_id == child_id, turns.IS_RUNNING)
    waiting = sa.exists().where(MailboxRow.conversation_id == child_id)
    return rows.scalars(session, child_id, ConversationRow.parent_conversation_id == parent_id, running | waiting)
