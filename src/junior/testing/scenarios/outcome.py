"""Describes what happened in the words of `then`, with every field filled in."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from junior.agent.prompt import channel_part
from junior.contract import (
    Actor,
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
from junior.testing import probe
from junior.testing.model import Request
from junior.testing.scenarios import script
from junior.testing.scenarios.execution import Execution

_TAGGED = re.compile(r"<([a-z-]+) ?([^>]*)>\n(.*)\n</\1>", re.DOTALL)
_OUTSIDER = "an-outsider"

Names = Mapping[str, str]
"""The scenario's name for each person whose address does not give it, by id."""


def describe(execution: Execution) -> ScenarioExpectation:
    stored = execution.env.deployment.database.transact(steps.after, execution.conversation_id)
    history, children = [step.payload for step in stored], execution.children()
    assert len(children) <= 1, f"A scenario can follow one child, and this has {len(children)}"
    items = execution.review_items()
    actual = ScenarioExpectation(
        **vars(_describe_conversation(execution, execution.conversation_id)),
        tool_calls=_tool_calls(history),
        steps=[payload.type for payload in history],
        slack_posts=execution.thread.posts(),
        slack_notes=list(execution.thread.notes()),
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
    reader = execution.env.client(execution.creator)
    conversation, is_child = reader.conversation(conversation_id), conversation_id != execution.conversation_id
    turns = reader.turns(conversation_id)
    with_channel = _expects_channel(execution.expected.child if is_child else execution.expected)
    return ExpectedChild(
        conversation=ExpectedConversation(
            location=_location(execution, conversation.location),
            transcript=conversation.transcript,
            has_parent=conversation.parent_conversation_id == execution.conversation_id,
        ),
        turns=describe_turns(turns, {}),
        messages=describe_messages(reader.messages(conversation_id), turns, {}),
        requests=[
            _request(request, with_channel)
            for request in execution.model.requests
            if any(script.CHILD_MARKER in part for part in request.parts) == is_child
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
            replied=message.replied_at is not None,
            delivered=message.delivered_at is not None,
        )
        for message in messages
    ]


def _location(execution: Execution, location: Location | None) -> Location | Literal["thread", "channel", "none"]:
    if location is None or execution.given.location or location != execution.thread.location:
        return location or "none"
    return "thread" if location.thread_ts else "channel"


def _name(actor: Actor | None, names: Names) -> str:
    if actor is None:
        return "none"
    return names.get(actor.person_id) or (actor.email or actor.person_id).removesuffix("@example.com")


def _review_item(item: ReviewItem) -> ExpectedReviewItem:
    return ExpectedReviewItem(
        title=item.title,
        question=item.question,
        status=item.status,
        values={each.id: each.value for each in item.values or []},
        taker=_name(item.taker, {}),
        closer=_name(item.closer, {}),
    )


def _expects_channel(expected: ScenarioExpectation | ExpectedChild | None) -> bool:
    """Whether a scenario is about `<channel>` parts. Any other lists the same parts in Slack as elsewhere."""
    requests = (expected and expected.requests) or []
    return any(part.tag == "channel" for request in requests for part in request.parts or [])


def _request(request: Request, with_channel: bool) -> ExpectedRequest:
    parts = [_part(part) for part in request.parts if with_channel or not channel_part.is_part(part)]
    return ExpectedRequest(system=request.system, parts=parts, replies=request.replies, results=request.results)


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
