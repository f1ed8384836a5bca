"""Stores what tool calls asked of outside hosts: for the timeline, for approvals, and for the time after a crash."""

from collections.abc import Collection
from datetime import UTC, datetime

from junior.contract import AgentRun, OutsideRequest, OutsideRequestRecord, TurnRecord
from junior.store.conversations import conversations
from junior.store.db import Session, ids, rows
from junior.store.tables import OutsideRequestRow

_MAX_SUMMARY = 500


def add(
    session: Session,
    run: AgentRun,
    call_id: str,
    request: OutsideRequest,
    *,
    digest: str | None = None,
) -> OutsideRequestRecord:
    conversations.touch(session, run.conversation_id)
    record = OutsideRequestRecord(
        request_id=ids.new("o"),
        conversation_id=run.conversation_id,
        turn_id=run.turn_id,
        call_id=call_id,
        request=rows.changed(request, summary=request.summary[:_MAX_SUMMARY]),
        digest=digest,
        created_at=datetime.now(UTC),  # so that those of one transaction keep their order
    )
    return rows.insert(session, record)


def of_turn(session: Session, turn: TurnRecord | AgentRun) -> list[OutsideRequestRecord]:
    return rows.where(session, OutsideRequestRecord, *_is_of(turn), order_by=[OutsideRequestRow.created_at])


def of_call(session: Session, turn: TurnRecord | AgentRun, call_id: str) -> list[OutsideRequestRecord]:
    is_own = OutsideRequestRow.call_id == call_id
    return rows.where(session, OutsideRequestRecord, *_is_of(turn), is_own, order_by=[OutsideRequestRow.created_at])


def use_approval(session: Session, run: AgentRun, digest: str) -> bool:
    """Spend the approval that a person gave this Turn for that exact write. False if there is none left."""
    for record in rows.where(session, OutsideRequestRecord, *_is_of(run), OutsideRequestRow.digest == digest):
        if record.request.status == "approved":
            rows.update(session, record, digest=None)
            return True
    return False


def created_refs(session: Session, conversation_id: str) -> set[str]:
    """The branches and tags that a Conversation or its children have made."""
    return {ref for record in _with_refs(session, conversation_id) for ref in record.created_refs or []}


def forget_refs(session: Session, conversation_id: str, deleted: Collection[str]) -> None:
    """Someone else may make the next branch of that name."""
    for record in _with_refs(session, conversation_id) if deleted else []:
        rows.update(session, record, created_refs=[ref for ref in record.created_refs or [] if ref not in deleted])


def describe_sent(session: Session, turn: TurnRecord | AgentRun, call_id: str) -> list[str]:
    """A line for each write that a call has sent, for a model that did not see the call end."""
    requests = (record.request for record in of_call(session, turn, call_id))
    return [describe(each) for each in requests if each.status in ("passed", "unknown")]


def describe(sent: OutsideRequest) -> str:
    outcome = f"HTTP {sent.http_status}." if sent.status == "passed" else "outcome unknown. Check before you repeat it."
    return f"Sent to {sent.host}: {sent.summary}: {outcome}"


def _with_refs(session: Session, conversation_id: str) -> list[OutsideRequestRecord]:
    of_tree = OutsideRequestRow.conversation_id.in_(conversations.tree_ids(session, conversation_id))
    return rows.where(session, OutsideRequestRecord, of_tree, OutsideRequestRow.created_refs.is_not(None))


def _is_of(turn: TurnRecord | AgentRun) -> list[rows.Condition]:
    return [OutsideRequestRow.conversation_id == turn.conversation_id, OutsideRequestRow.turn_id == turn.turn_id]
