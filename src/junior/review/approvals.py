"""Asks people to approve tool calls. A stored call runs only because its stored item was approved."""

import json
from datetime import timedelta

from junior.agent.run import AgentRun
from junior.agent.tool import Pause
from junior.contract import (
    ActOnReviewItem,
    Approval,
    CallReleasedInput,
    InboundMessage,
    Input,
    ReviewField,
    ReviewItem,
    ReviewItemRecord,
    Source,
    ToolCall,
    ToolOutcomeInput,
)
from junior.store.conversations import mailbox, review_items, turns
from junior.store.db import Session, ids, rows

APPROVE, REFUSE = "Approve", "Refuse"
DECISION = ReviewField(id="decision", label="Decision", options=[APPROVE, REFUSE])


def request(
    session: Session, run: AgentRun, call: ToolCall, reason: str, subject: tuple[str, str] | None, *, seconds: float
) -> Pause:
    arguments = json.dumps(json.loads(call.arguments), indent=2, ensure_ascii=False)
    title, text = subject or (f"Run {call.name}?", f"{call.name} {arguments}")
    approver_id = run.actor.person_id if run.actor else None
    item = ReviewItemRecord(
        item_id=ids.new("r"),
        conversation_id=run.conversation_id,
        title=_visible(title),
        question=f"{_visible(text)}\n\n{_visible(reason)}".strip(),
        fields=[DECISION],
        status="open",
        approval=Approval(turn_id=run.turn_id, call=rows.changed(call, state=None), approver_id=approver_id),
        taker_id=approver_id,
        created_at=session.now,
        expires_at=session.now + timedelta(seconds=seconds),
    )
    review_items.announce(session, rows.insert(session, item), run.conversation_id, run.turn_id)
    return Pause(f"This call has not run. It is waiting for a person's approval, in review item {item.item_id}.")


def decision(*, approve: bool) -> ActOnReviewItem:
    return ActOnReviewItem(action="answer", values={DECISION.id: APPROVE if approve else REFUSE})


def is_granted(item: ReviewItem | ReviewItemRecord) -> bool:
    return item.status == "answered" and [each.value for each in item.values or []] == [APPROVE]


def resume_turn(session: Session, item: ReviewItemRecord, approval: Approval, source: Source) -> None:
    """Resume the Turn of an item that has just been closed."""
    outcome: Input
    if is_granted(item):
        outcome = CallReleasedInput(type="call_released", turn_id=approval.turn_id, call=approval.call)
    else:
        lapsed = item.status == "expired"
        outcome = ToolOutcomeInput(
            type="tool_outcome",
            turn_id=approval.turn_id,
            call_id=approval.call.call_id,
            status="expired" if lapsed else "refused",
            text=f"{'Nobody approved this call in time' if lapsed else 'A person refused this call'}. It was not run.",
        )
    mailbox.admit_resume(session, item.conversation_id, InboundMessage(source=source, input=outcome))


def expire(session: Session, item_id: str) -> None:
    item = review_items.lock(session, item_id)
    if item.status == "open" and item.approval and (turn := turns.get(session, item.approval.turn_id)):
        resume_turn(session, review_items.close(session, item, "expired"), item.approval, turn.source)


def _visible(text: str) -> str:
    """Escape the invisible and reordering characters that could hide text from the approver."""
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
