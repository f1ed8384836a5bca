"""Notices a model that repeats a failing tool call: first tells the model, then ends the Turn."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from junior.agent.run import TurnFailed
from junior.contract import ModelResponse, StepPayload, StepRecord, ToolCall, ToolResult, TurnError, UserInput
from junior.store.db import rows

_WARN_AT, _FAIL_AT = 3, 15
_WARNING = (
    "\n[You have repeated this same call several times, and it failed with the same result each time. Do not repeat "
    "it: try another way, or say what is in the way. If you go on repeating it, the Turn will be ended.]"
)
_EXIT_STATUS = re.compile(r"^\[Exit status -?\d+\]$", re.MULTILINE)

_Outcome = tuple[str, str, str]
"""A tool's name, a call's arguments, and the text of its result."""


def with_warning(steps: Sequence[StepRecord], turn_id: str, result: ToolResult) -> ToolResult:
    """The result to store next, with a warning if its call keeps failing that way."""
    if _is_failure(result) and _count_repeats([*_payloads(steps, turn_id), result])[result.call_id] >= _WARN_AT:
        return rows.changed(result, text=result.text + _WARNING)
    return result


def check(steps: Sequence[StepRecord], turn_id: str) -> None:
    """Raises `TurnFailed` if the newest results show that warnings have not helped."""
    newest = itertools.takewhile(lambda each: isinstance(each, ToolResult), (step.payload for step in reversed(steps)))
    if warned := [each for each in newest if isinstance(each, ToolResult) and each.text.endswith(_WARNING)]:
        repeats = _count_repeats(_payloads(steps, turn_id))
        for result in warned:
            if repeats[result.call_id] >= _FAIL_AT:
                detail = f"The same call to {result.name} failed {_FAIL_AT} times with the same result."
                raise TurnFailed(TurnError(code="repeated_failure", detail=detail))


def _count_repeats(payloads: Iterable[StepPayload]) -> Counter[str]:
    """For each failed call, by id: how many responses have had that failure since the Turn last learnt anything."""
    repeats: Counter[str] = Counter()
    calls: dict[str, ToolCall] = {}
    successes: set[_Outcome] = set()
    failed_in: dict[_Outcome, set[int]] = {}
    response = 0
    for payload in payloads:
        if isinstance(payload, UserInput):
            failed_in.clear()
        elif isinstance(payload, ModelResponse):
            response += 1
            calls = {part.call_id: part for part in payload.parts if isinstance(part, ToolCall)}
        elif isinstance(payload, ToolResult) and (call := calls.get(payload.call_id)):
            arguments = json.dumps(json.loads(call.arguments), sort_keys=True)
            outcome = (call.name, arguments, payload.text.removesuffix(_WARNING))
            if _is_failure(payload):
                failed_in.setdefault(outcome, set()).add(response)
                repeats[call.call_id] = len(failed_in[outcome])
            elif outcome not in successes:  # such as an edit between two runs of a failing test
                successes.add(outcome)
                failed_in.clear()
    return repeats


def _payloads(steps: Sequence[StepRecord], turn_id: str) -> list[StepPayload]:
    return [step.payload for step in steps if step.turn_id == turn_id]


def _is_failure(result: ToolResult) -> bool:
    has_exit_status = result.name == "bash" and _EXIT_STATUS.search(result.text)
    return result.status in ("error", "unknown") or bool(has_exit_status)
