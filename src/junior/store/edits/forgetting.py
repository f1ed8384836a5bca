"""Keeps forgotten memories out of the histories that have read them.

Only a purge may take content from stored Steps. So erasing a memory rewrites those Steps, but forgetting one leaves
them, and they are filtered as they are loaded.
"""

import json
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from junior.contract import ConversationRecord, ModelResponse, ResponsePart, StepRecord, ToolCall, ToolResult, UserInput
from junior.store.db import Session, rows
from junior.store.edits import quotes, step_edits
from junior.store.tables import MemoryRow, QuoteRow

_FORGOTTEN = "[A memory stood here, and has been forgotten.]"


def hide(session: Session, memory_id: str) -> None:
    """Make the Conversations that have read a memory reload their history. Call it after deleting the memory."""
    for conversation_id in quotes.holders(session, [memory_id]):
        step_edits.raise_revision(session, conversation_id)


def erase(session: Session, memory_ids: Collection[str]) -> None:
    """Take erased memories out of the stored Steps of other Conversations."""
    for conversation_id in quotes.holders(session, memory_ids):
        stored = step_edits.load(session, conversation_id)
        step_edits.save(session, stored, _without(stored, set(memory_ids)), drop_summaries=True)
        quotes.remove(session, conversation_id, memory_ids)


def filtered(session: Session, conversation: ConversationRecord, steps: list[StepRecord]) -> list[StepRecord]:
    """Steps of the newest epoch, without the memories that have been forgotten."""
    if not (conversation.history_revision and steps and (first_epochs := _forgotten(session, conversation))):
        return steps
    if min(first_epochs.values()) < conversation.epoch:
        steps = list(map(step_edits.without_summary, steps))
    return _without(steps, first_epochs)


def start_epoch(session: Session, conversation: ConversationRecord) -> None:
    """Stop tracking forgotten memories. A new epoch is built from the filtered history, so it holds none of them."""
    if conversation.history_revision:
        quotes.remove(session, conversation.conversation_id, list(_forgotten(session, conversation)))


def _forgotten(session: Session, conversation: ConversationRecord) -> dict[str, int]:
    """The ids of the forgotten memories that a Conversation has read, each with the first epoch that held it."""
    here = QuoteRow.conversation_id == conversation.conversation_id
    is_memory = QuoteRow.subject.startswith("y_", autoescape=True)
    is_gone = ~sa.exists().where(MemoryRow.memory_id == QuoteRow.subject)
    statement = sa.select(QuoteRow.subject, QuoteRow.epoch).where(here, is_memory, is_gone)
    return dict(session.connection.execute(statement).all())


def _without(steps: Sequence[StepRecord], memory_ids: Collection[str]) -> list[StepRecord]:
    holding = {step.seq: step.payload for step in steps if not quotes.subjects(step.payload).isdisjoint(memory_ids)}
    call_ids = {each.call_id for each in holding.values() if isinstance(each, ToolResult)}
    call_ids |= {each.released.call_id for each in holding.values() if isinstance(each, UserInput) and each.released}

    def clean(text: str) -> str:
        return quotes.MEMORY_TAG.sub(lambda tag: "" if tag["subject"] in memory_ids else tag[0], text)

    def clean_call(part: ResponsePart) -> ResponsePart:
        if isinstance(part, ToolCall) and part.name == "remember" and part.call_id in call_ids:
            return rows.changed(part, arguments=json.dumps({"text": _FORGOTTEN}))
        return part

    def clean_step(step: StepRecord) -> StepRecord:
        match step.payload:
            case UserInput(parts=parts) if step.seq in holding:
                cleaned = [clean(each) if isinstance(each, str) else each for each in parts]
                return step_edits.revised(step, parts=cleaned)
            case ToolResult(text=text) if step.seq in holding:
                return step_edits.revised(step, text=clean(text))
            case ModelResponse(parts=said) if call_ids:
                return step_edits.revised(step, parts=list(map(clean_call, said)))
            case _:
                return step

    return list(map(clean_step, steps))
