"""Turns a scenario's `model` into the fake model's replies."""

import dataclasses
import json
import re

from junior.contract import CutReply, ErrorReply, Scenario, ScenarioReply, ScriptedCall, WholeReply, wire
from junior.testing.model import Call, Cut, Error, Hold, Reply, Request, Say

CHILD_MARKER = "<parent-agent-task>"
"""Only a child's requests have this in a prompt part."""

OUTSIDE_URL = "$OUTSIDE_URL"
"""In a table's settings or a scenario, this stands for the server that `outside` scripts."""

OAUTH_URL = "$OAUTH_URL"
"""In a table's settings, this stands for the fake OAuth server."""


def with_outside(scenario: Scenario, url: str) -> Scenario:
    return wire.loads(Scenario, wire.dumps(scenario).replace(OUTSIDE_URL, url))


def reply(scripted: ScenarioReply | str) -> Reply:
    match scripted:
        case str():
            return raw(scripted)
        case WholeReply():
            say = Say(raw(scripted.say or ""), [_call(call) for call in scripted.calls or []])
            say = say if scripted.tokens is None else dataclasses.replace(say, output_tokens=scripted.tokens)
            return Hold(say) if scripted.hold else say
        case CutReply():
            return Cut(raw(scripted.cut))
        case ErrorReply():
            return Error(scripted.error, retry_after=scripted.retry_after)


def as_parent(request: Request) -> Reply:
    """Answer for the parent of `through: [child]`, however often its child resumes it."""
    assert not is_from_child(request), "the child's request is unscripted"
    return "Noted."


def is_from_child(request: Request) -> bool:
    return any(CHILD_MARKER in part for part in request.parts)


def what_needs_the_fake(scenario: Scenario) -> str | None:
    replies = [*(scenario.model or []), *(scenario.child_model or [])]
    if any(not isinstance(reply, WholeReply) or reply.hold or not (reply.say or reply.calls) for reply in replies):
        return "hold, cut, fail or empty a reply"
    if any(isinstance(reply, WholeReply) and reply.tokens is not None for reply in replies):
        return "report the given `tokens`"
    if any(part and part.requests is not None for part in (scenario.then, scenario.then.child)):
        return "show its `requests`"
    if scenario.guardian is not None or scenario.then.guardian_requests is not None:
        return "play Guardian"
    return None


def raw(text: str) -> str:
    """Put the code point for each `<U+XXXX>`. No generated type, a table's included, can hold an unstorable one."""
    return re.sub(r"<U\+([0-9A-Fa-f]{4})>", lambda found: chr(int(found[1], 16)), text)


def _call(call: ScriptedCall) -> Call:
    if isinstance(call.arguments, str):
        return Call(raw(call.name), raw(call.arguments), call.id)
    return Call(raw(call.name), json.loads(raw(json.dumps(call.arguments or {})), strict=False), call.id)
