"""What one Turn did and when, worked out from the times at which its Steps were stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import sqlalchemy as sa

from junior.contract import (
    ChildSpan,
    ContextEpochStarted,
    EpochSpan,
    InputSpan,
    MessageRecord,
    ModelResponse,
    ModelSpan,
    OutsideRequestRecord,
    PauseSpan,
    Span,
    StepRecord,
    StreamEventRecord,
    ThinkingPart,
    Timeline,
    ToolCall,
    ToolResult,
    ToolSpan,
    TurnRecord,
    TurnStatusChanged,
    Usage,
    UserInput,
)
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, outside_requests, steps, turns
from junior.store.db import Session, rows
from junior.store.tables import ConversationRow, MessageRow, StepRow, StreamEventRow


def of_turn(session: Session, caller: Caller, conversation_id: str, turn_id: str) -> Timeline:
    conversation = access.require_open(session, caller, conversation_id)
    turn = turns.get(session, turn_id)
    if turn is None or turn.conversation_id != conversation_id:
        raise conversations.NotFound("Turn")
    [shown] = turns.to_api(session, [turn])
    own = (StepRow.conversation_id == conversation_id, StepRow.turn_id == turn_id, StepRow.carried.is_not(True))
    stored = rows.where(session, StepRecord, *own, order_by=[StepRow.seq])
    if not stored and conversation.transcript_purged_at:
        return Timeline(turn=shown, transcript="expired", spans=[])
    spans = _spans(stored, is_root=conversation.parent_conversation_id is None)
    children, bad = _children(session, turn)
    spans += [*_open_spans(session, turn, spans), *children]
    spans.sort(key=lambda span: span.started_at)
    _add_requests(spans, outside_requests.of_turn(session, turn))
    return Timeline(turn=shown, transcript="available", spans=spans, unreadable=bad or None)


def usage_of(span: Span) -> Usage | None:
    if isinstance(span, ChildSpan) and span.turn:
        return span.turn.usage
    return span.usage if isinstance(span, ModelSpan) else None


def _spans(stored: Sequence[StepRecord], *, is_root: bool) -> list[Span]:
    spans: list[Span] = []
    open_calls: dict[str, int] = {}
    before: datetime | None = None
    for step in stored:
        at = max(step.created_at, before or step.created_at)  # two workers' clocks may differ
        before = before or at
        match payload := step.payload:
            case UserInput():
                spans += [*_before_input(payload, spans, before, at, is_root=is_root)]
                spans.append(InputSpan(type="input", started_at=at, ended_at=at, parts=payload.parts))
            case ModelResponse():
                spans.append(_request(payload, before, at))
                for call in (part for part in payload.parts if isinstance(part, ToolCall)):
                    open_calls[call.call_id] = len(spans)
                    spans.append(rows.convert(call, ToolSpan, started_at=at))
            case ToolResult():
                if (index := open_calls.pop(payload.call_id, None)) is not None:
                    spans[index] = rows.changed(spans[index], ended_at=at, status=payload.status, result=payload.text)
            case ContextEpochStarted():
                if payload.reason == "rollback":
                    at = before  # it is stored with the response that it led to, whose span has the time
                parts = [part for part in [payload.summary, *(payload.notes or [])] if part]
                spans.append(
                    EpochSpan(
                        type="epoch",
                        started_at=before,
                        ended_at=at,
                        epoch=step.epoch,
                        reason=payload.reason,
                        parts=parts,
                    )
                )
        before = at
    return spans


def _add_requests(spans: list[Span], records: Sequence[OutsideRequestRecord]) -> None:
    """A call that waited has a second span, so each request goes to the last that began before it."""
    indexes = defaultdict(list)
    for index, span in enumerate(spans):
        if isinstance(span, ToolSpan):
            indexes[span.call_id].append(index)
    for record in records:
        own = indexes[record.call_id]
        for index in [each for each in own if spans[each].started_at <= record.created_at][-1:] or own[:1]:
            if isinstance(span := spans[index], ToolSpan):
                spans[index] = rows.changed(span, requests=[*(span.requests or []), record.request])


def _before_input(
    user_input: UserInput, spans: Sequence[Span], since: datetime, until: datetime, *, is_root: bool
) -> Iterator[Span]:
    """The pause that an input ends, or the released call that it answers. Calls released together share a pause."""
    if not (ran := user_input.released):
        if spans and _is_resume(user_input, is_root=is_root):
            yield PauseSpan(type="pause", started_at=since, ended_at=until)
        return
    started_at = min(ran.started_at, until)
    if started_at > since:
        yield PauseSpan(type="pause", started_at=since, ended_at=started_at)
    for asked in [span for span in spans if isinstance(span, ToolSpan) and span.call_id == ran.call_id][-1:]:
        yield rows.changed(asked, started_at=started_at, ended_at=until, status=ran.status, result=user_input.parts[0])


def _is_resume(user_input: UserInput, *, is_root: bool) -> bool:
    """Whether an input resumes its Turn, and does not steer it. An agent's message resumes only a parent."""
    tags = ("<tool-outcome ", "<agent-result ", *(["<agent-message "] if is_root else []))
    return any(isinstance(part, str) and part.startswith(tags) for part in user_input.parts)


def _request(response: ModelResponse, started_at: datetime, ended_at: datetime) -> ModelSpan:
    return ModelSpan(
        type="model_request",
        started_at=started_at,
        ended_at=ended_at,
        model=response.model,
        usage=response.usage,
        text=steps.words(response) or None,
        thinking="\n\n".join(part.text for part in response.parts if isinstance(part, ThinkingPart)) or None,
    )


def _open_spans(session: Session, turn: TurnRecord, spans: Sequence[Span]) -> Iterator[Span]:
    """The pause, the released calls or the request that no Step has closed."""
    ends = [span.ended_at for span in spans if span.ended_at]
    if not spans or len(ends) < len(spans):
        return
    since = max(ends)
    until = turn.ended_at and max(turn.ended_at, since)
    may_be_asking = turn.error is None or turn.error.code.startswith("model_") or turn.error.code == "time_limit"
    if turn.released and turn.released_at:
        if turn.released_at > since:
            yield PauseSpan(type="pause", started_at=since, ended_at=turn.released_at)
        yield from (rows.convert(call, ToolSpan, started_at=turn.released_at) for call in turn.released)
    elif turn.status == "paused" or (turn.status == "cancelled" and _was_paused(session, turn)):
        yield PauseSpan(type="pause", started_at=since, ended_at=until)
    elif turn.status != "completed" and may_be_asking and not isinstance(spans[-1], ModelSpan) and until != since:
        yield ModelSpan(type="model_request", started_at=since, ended_at=until)


def _was_paused(session: Session, turn: TurnRecord) -> bool:
    later = (StreamEventRow.conversation_id == turn.conversation_id) & (StreamEventRow.seq > turn.seq)
    of_this_turn = _mentions(StreamEventRow.event, turn)
    records = rows.where(session, StreamEventRecord, later, of_this_turn, order_by=[StreamEventRow.seq])
    events = [record.event for record in records]
    return [event.status for event in events if isinstance(event, TurnStatusChanged)][-2:] == ["paused", "cancelled"]


def _children(session: Session, turn: TurnRecord) -> tuple[list[ChildSpan], list[str]]:
    """One span for each child's Turn that took this Turn's inputs, and messages for bad rows."""
    asked = (
        sa.select(MessageRow)
        .join(ConversationRow)
        .where(ConversationRow.parent_conversation_id == turn.conversation_id, _mentions(MessageRow.source, turn))
        .order_by(MessageRow.created_at, MessageRow.message_id)
    )
    spans: dict[str, ChildSpan] = {}
    bad = []
    for row in session.connection.execute(asked).all():
        try:
            message = rows.decode(MessageRecord, row)
            spans.setdefault(message.turn_id or message.conversation_id, _child(session, message, turn))
        except rows.BadRecord as error:
            bad.append(str(error))
    return list(spans.values()), bad


def _child(session: Session, message: MessageRecord, asker: TurnRecord) -> ChildSpan:
    taker = turns.get(session, message.turn_id) if message.turn_id else None
    return ChildSpan(
        type="child",
        started_at=message.created_at,
        ended_at=(taker or asker).ended_at,  # an input that still waits is withdrawn when its asker ends
        conversation_id=message.conversation_id,
        name=conversations.get(session, message.conversation_id).name,
        turn=turns.to_api(session, [taker])[0] if taker else None,
    )


def _mentions(column: sa.SQLColumnExpression[object], turn: TurnRecord) -> sa.ColumnElement[bool]:
    return sa.type_coerce(column, sa.Text).contains(f'"{turn.turn_id}"', autoescape=True)
