"""Asks people to approve tool calls. A stored call runs only because its stored item was approved."""

import json
from datetime import timedelta

from junior import sources
from junior.agent import authority
from junior.agent.calls.rulings import Ruling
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
    TurnRecord,
)
from junior.policy import rules
from junior.store import alerts
from junior.store.conversations import askers, children, conversations, mailbox, review_items, turns
from junior.store.db import Session, ids, rows
from junior.store.people import people
from junior.store.slack import accounts

APPROVE, REFUSE = "Approve", "Refuse"
DECISION = ReviewField(id="decision", label="Decision", options=[APPROVE, REFUSE])


def request(
    session: Session, run: AgentRun, call: ToolCall, ruling: Ruling, subject: tuple[str, str] | None, *, seconds: float
) -> Pause:
    arguments = json.dumps(json.loads(call.arguments), indent=2, ensure_ascii=False)
    title, text = subject or (f"Run {call.name}?", f"{call.name} {arguments}")
    turn = turns.get(session, run.turn_id)
    assert turn, "a Run has a Turn"
    approvers, approver_id = _deciders(session, turn, ruling)
    approval = Approval(
        turn_id=run.turn_id,
        call=rows.changed(call, state=None),
        approver_id=approver_id,
        asker_ids=askers.of_turn(session, turn) or None,
    )
    item = ReviewItemRecord(
        item_id=ids.new("r"),
        conversation_id=run.conversation_id,
        title=_visible(title),
        question=f"{_visible(text)}\n\n{_visible(ruling.reason)}".strip(),
        fields=[DECISION],
        status="open",
        approval=approval,
        approvers=approvers,
        taker_id=approver_id,
        created_at=session.now,
        expires_at=session.now + timedelta(seconds=seconds),
    )
    review_items.announce(session, rows.insert(session, item), run.conversation_id, run.turn_id)
    review_items.record_approval(session, item, "approval.requested")
    if approvers:
        _alert(session, turn, item, call, approvers)
    whose = f"the approval of {' or '.join(approvers)}" if approvers else "a person's approval"
    return Pause(f"This call has not run. It is waiting for {whose}, in review item {item.item_id}.")


def _deciders(session: Session, turn: TurnRecord, ruling: Ruling) -> tuple[list[str] | None, str | None]:
    """The policy's approvers, or else the one person who may approve. With neither, an admin may."""
    if ruling.approvers:
        return ruling.approvers, None
    if turn.actor_id and accounts.non_members(session, [turn.actor_id]):  # an outsider never approves
        return [rules.ADMINS], None
    is_dispatch = sources.dispatch_id(authority.originating_source(session, turn))
    return None, None if is_dispatch else askers.first_person(session, turn)


def _alert(session: Session, turn: TurnRecord, item: ReviewItemRecord, call: ToolCall, approvers: list[str]) -> None:
    """Have the approvers told. Words from a Turn without Delivery stay off Slack, so they then get only a link."""
    root, asker = children.root_turn(session, turn), people.actor(session, askers.first_person(session, turn))
    has_delivery = sources.has_delivery(root.source) and conversations.get(session, root.conversation_id).location
    text = f"A call of {call.name}{f' for {people.name(asker)}' if asker else ''} waits for your approval."
    path, key = f"/review/{item.item_id}", f"approval:{item.item_id}"
    alerts.add(session, key, text, path, approvers, item_id=item.item_id, with_card=bool(has_delivery) or None)


def decision(*, approve: bool) -> ActOnReviewItem:
    return ActOnReviewItem(action="answer", values={DECISION.id: APPROVE if approve else REFUSE})


def is_refusal(item: ReviewItemRecord, asked: ActOnReviewItem) -> bool:
    return item.approval is not None and (asked.action == "dismiss" or asked == decision(approve=False))


def is_granted(item: ReviewItem | ReviewItemRecord) -> bool:
    return item.status == "answered" and [each.value for each in item.values or []] == [APPROVE]


def resume_turn(session: Session, item: ReviewItemRecord, approval: Approval, source: Source) -> None:
    """Resume the Turn of an item that has just been closed."""
    outcome: Input
    if is_granted(item):
        review_items.record_approval(session, item, "approval.granted")
        outcome = CallReleasedInput(type="call_released", turn_id=approval.turn_id, call=approval.call)
    else:
        lapsed = item.status == "expired"
        review_items.record_approval(session, item, "approval.expired" if lapsed else "approval.refused")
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
