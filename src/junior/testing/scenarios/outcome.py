"""Describes what happened in the words of `then`, with every field filled in."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from junior import locations, sources
from junior.contract import (
    Actor,
    AuditRecord,
    ExpectedAuditEntry,
    ExpectedChild,
    ExpectedConversation,
    ExpectedMessage,
    ExpectedPart,
    ExpectedRequest,
    ExpectedReviewItem,
    ExpectedRun,
    ExpectedToolCall,
    ExpectedTurn,
    Location,
    Message,
    ModelResponse,
    ReviewItem,
    ScenarioExpectation,
    StepPayload,
    ToolCall,
    ToolResult,
    Turn,
    wire,
)
from junior.store.conversations import steps
from junior.store.db import Session, rows
from junior.store.people import people
from junior.store.tables import AuditRow
from junior.testing import probe
from junior.testing.model import Request
from junior.testing.scenarios import actors, script
from junior.testing.scenarios.execution import Execution

_TAGGED = re.compile(r"<([a-z-]+) ?([^>]*)>\n(.*)\n</\1>", re.DOTALL)
_OUTSIDER = "an-outsider"

Names = Mapping[str, str]
"""The scenario's name for each person whose address does not give it, by id."""


def describe(execution: Execution) -> ScenarioExpectation:
    database, children = execution.env.deployment.database, execution.children()
    assert len(children) <= 1, f"A scenario can follow one child, and this has {len(children)}"
    assert children or not execution.is_about_child, "The Turn started no child"
    subject = children[0] if execution.is_about_child else execution.conversation_id
    history = [step.payload for step in database.transact(steps.after, subject)]
    items = execution.review_items()
    actual = ScenarioExpectation(
        **vars(_describe_conversation(execution, subject)),
        tool_calls=_tool_calls(history),
        steps=[payload.type for payload in history],
        slack_posts=execution.thread.posts(),
        github_comments=execution.issue.comments() if execution.issue else [],
        slack_notes=list(execution.thread.notes()),
        direct_messages=execution.thread.direct_messages(),
        notices=None if execution.expected.notices is None else _notices(execution),
        audit={
            action: database.transact(_audit_entries, action, execution.started_at)
            for action in execution.expected.audit or {}
        },
        review_items=[_review_item(item) for item in items],
        guardian_requests=["\n".join(request.parts) for request in execution.model.guardian_requests],
        outsider=execution.expected.outsider
        and execution.env.client(_OUTSIDER).conversation(execution.conversation_id).transcript,
        child=_describe_conversation(execution, children[0]) if children else None,
    )
    return _number_items(actual, items)


def _number_items(actual: ScenarioExpectation, items: Sequence[ReviewItem]) -> ScenarioExpectation:
    """Put `ITEM-1` and so on for the ids of review items, which no table can know."""
    text = wire.dumps(actual)
    for number, item in enumerate(items, 1):
        text = text.replace(item.id, f"ITEM-{number}")
    return wire.loads(ScenarioExpectation, text) if items else actual


def _describe_conversation(execution: Execution, conversation_id: str) -> ExpectedChild:
    """What can be said of the Conversation and of its child alike."""
    reader = execution.env.client(execution.reader)
    conversation, is_child = reader.conversation(conversation_id), conversation_id != execution.conversation_id
    turns = reader.turns(conversation_id)
    is_nested = is_child and not execution.is_about_child
    expected = execution.expected.child if is_nested else execution.expected
    hidden = ({"channel", "thread-context"} if execution.issue else {"channel"}) - _tags(expected)
    requests = [request for request in execution.model.requests if script.is_from_child(request) == is_child]
    return ExpectedChild(
        conversation=ExpectedConversation(
            location=_location(execution, conversation.location),
            transcript=conversation.transcript,
            has_parent=conversation.parent_conversation_id == execution.conversation_id,
        ),
        turns=describe_turns(turns, {}),
        messages=describe_messages(reader.messages(conversation_id), turns, {}),
        requests=[
            _request(request, previous, hidden) for previous, request in zip([None, *requests], requests, strict=False)
        ],
        runs=[
            ExpectedRun(
                source=run.source.kind,
                actor=_name(run.actor, {}),
                location=_location(execution, run.location),
                delivery=delivery,
            )
            for run, delivery in probe.recorded(execution.folder, conversation_id)
        ],
    )


def describe_turns(turns: Sequence[Turn], names: Names) -> list[ExpectedTurn]:
    return [
        ExpectedTurn(
            source=turn.source.kind,
            actor=_name(turn.actor, names),
            status=turn.status,
            error=turn.error.code if turn.error else "none",
        )
        for turn in turns
    ]


def describe_messages(messages: Sequence[Message], turns: Sequence[Turn], names: Names) -> list[ExpectedMessage]:
    numbers: dict[str | None, int] = {turn.turn_id: number for number, turn in enumerate(turns, 1)}
    return [
        ExpectedMessage(
            role=message.role,
            text=message.text,
            source=message.source.kind if message.source else "none",
            actor=_name(message.actor, names),
            turn=numbers.get(message.turn_id, 0),
            files=[file.name for file in message.files] if message.files else None,
            replied=message.replied_at is not None,
            delivered=message.delivered_at is not None,
        )
        for message in messages
    ]


def _location(
    execution: Execution, location: Location | None
) -> Location | Literal["thread", "channel", "issue", "pull-request", "none"]:
    if execution.issue and location == execution.issue.location:
        return execution.issue.kind
    if location is None or execution.given.location or location != execution.thread.location:
        return location or "none"
    return "thread" if locations.is_thread(location) else "channel"


def _name(actor: Actor | None, names: Names) -> str:
    if actor is None:
        return "none"
    return names.get(actor.person_id) or actors.name(actor.email or actor.name or actor.person_id)


def _notices(execution: Execution) -> list[str]:
    """The root's system Messages, but for those about review items and sign-ins, and any not yet delivered."""
    reader, root_id = execution.env.client(execution.reader), execution.conversation_id
    has_location = reader.conversation(root_id).location is not None
    to_post = {turn.turn_id for turn in reader.turns(root_id) if has_location and sources.has_delivery(turn.source)}
    return [
        message.text
        for message in reader.messages(root_id)
        if message.role == "system" and not (message.review_item_id or message.sign_in_id)
        if message.delivered_at or message.turn_id not in to_post
    ]


def _audit_entries(session: Session, action: str, since: datetime) -> list[ExpectedAuditEntry]:
    is_wanted = (AuditRow.action == action) & (AuditRow.created_at >= since)
    return [
        ExpectedAuditEntry(
            actor=_name(people.actor(session, entry.actor_id), {}),
            person=_name(people.actor(session, entry.person_id), {}),
            **{key: vars(entry)[key] or "none" for key in ("tool", "plugin", "host", "verdict", "detail")},
        )
        for entry in rows.where(session, AuditRecord, is_wanted, order_by=[AuditRow.created_at])
    ]


def _review_item(item: ReviewItem) -> ExpectedReviewItem:
    return ExpectedReviewItem(
        title=item.title,
        question=item.question,
        status=item.status,
        values={each.id: each.value for each in item.values or []},
        taker=_name(item.taker, {}),
        closer=_name(item.closer, {}),
    )


def _tags(expected: ScenarioExpectation | ExpectedChild | None) -> set[str | None]:
    """The tags that a scenario names. Unless it names those that a place adds, it lists the same parts anywhere."""
    requests = (expected and expected.requests) or []
    return {part.tag for request in requests for part in request.parts or []}


def _request(request: Request, previous: Request | None, hidden: set[str]) -> ExpectedRequest:
    parts = [part for part in map(_part, request.parts) if part.tag not in hidden]
    return ExpectedRequest(
        system=request.system,
        parts=parts,
        replies=request.replies,
        results=request.results,
        extends_previous=previous is not None and _prefix(request, len(previous.messages)) == _prefix(previous),
    )


def _prefix(request: Request, length: int | None = None) -> str:
    """What a provider caches, with its keys in the order in which they were sent."""
    return json.dumps([request.body.get("tools"), request.messages[:length]])


def _part(part: str) -> ExpectedPart:
    tagged = _TAGGED.fullmatch(part)
    tag, attributes, text = tagged.groups() if tagged else ("none", "", part)
    return ExpectedPart(tag=tag, attributes=attributes, text=text)


def _tool_calls(history: list[StepPayload]) -> list[ExpectedToolCall]:
    results = {payload.call_id: payload for payload in history if isinstance(payload, ToolResult)}
    parts = [part for payload in history if isinstance(payload, ModelResponse) for part in payload.parts]
    return [
        ExpectedToolCall(
            name=call.name,
            arguments=json.loads(call.arguments),
            status=result.status if result else None,
            result=result.text if result else None,
        )
        for call in parts
        if isinstance(call, ToolCall)
        for result in [results.get(call.call_id)]
    ]
