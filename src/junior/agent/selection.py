"""Chooses which Steps a compaction keeps. It calls nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from junior.agent import epochs, tokens
from junior.agent.epochs import Group
from junior.agent.history import History
from junior.contract import ModelResponse, PromptPart, StepRecord, ToolResult, TurnRecord, UserInput

_JOB = re.compile("<(current-instruction|task|parent-agent-task|review-item-answer|review-item-dismissed)[ >]")
_TOO_LARGE = epochs.note("Part of this input was left out, since it is too large for your context window.")

_RECENT, _PAUSED, _RESULTS = 0.4, 0.6, 0.5
"""Shares of the aim: for all that is kept, for that and what paused Turns need, and for the newest results."""


@dataclass(frozen=True)
class Selection:
    kept: list[StepRecord]
    dropped: list[StepRecord]
    left_out: bool
    """Part of an input that the model has not read is gone."""
    jobless: bool
    """Nothing remains of what the Turn was asked."""


def choose(history: History, turn: TurnRecord, paused: Sequence[TurnRecord], room: int, aim: int) -> Selection:
    """What is kept fits in `room`. All but the Turn's own inputs is sized by `aim`."""
    groups = epochs.groups(history.steps)
    asked = _has_job(groups, turn)
    answered = max((at for at, group in enumerate(groups) if isinstance(group[0].payload, ModelResponse)), default=-1)
    inputs = [at for at, group in enumerate(groups) if _is_input_of(group, turn)]
    unread = [at for at in inputs if at > answered]
    before = tokens.of_steps(groups[at][0] for at in unread)
    for at, step in zip(unread, _squeezed([groups[at][0] for at in unread], room), strict=True):
        groups[at] = [step]
    used = tokens.of_steps(groups[at][0] for at in unread)
    left_out, chosen = used != before, set(unread)

    def keep(at: int, within: float) -> bool:
        nonlocal used
        if at not in chosen and used + (size := tokens.of_steps(groups[at])) <= within:
            chosen.add(at)
            used += size
        return at in chosen

    if left_out and history.tokens - before + used <= room:
        chosen = set(range(len(groups)))
    for at in inputs[:1] + inputs[::-1]:
        keep(at, room)
    if answered >= 0 and answered not in chosen and groups[answered][0].turn_id == turn.turn_id:
        groups[answered] = _with_shorter_results(groups[answered], int(min(aim * _RESULTS, room - used)))
        keep(answered, room)
    for at in reversed(range(len(groups))):
        if any(_is_input_of(groups[at], other) or _waits(groups[at], other) for other in [turn, *paused]):
            keep(at, aim * _PAUSED)
    for at in reversed(range(len(groups))):
        if not keep(at, aim * _RECENT):
            break
    kept = [groups[at] for at in sorted(chosen)]
    dropped = [step for at, group in enumerate(groups) if at not in chosen for step in group]
    return Selection([step for group in kept for step in group], dropped, left_out, asked and not _has_job(kept, turn))


def _is_input_of(group: Group, turn: TurnRecord) -> bool:
    return group[0].turn_id == turn.turn_id and isinstance(group[0].payload, UserInput)


def _waits(group: Group, turn: TurnRecord) -> bool:
    return any(isinstance(step.payload, ToolResult) and step.payload.call_id in turn.waiting_on for step in group)


def _has_job(groups: Sequence[Group], turn: TurnRecord) -> bool:
    return any(_is_job(part) for group in groups if _is_input_of(group, turn) for part in _parts(group[0]))


def _is_job(part: PromptPart) -> bool:
    return isinstance(part, str) and _JOB.match(part) is not None


def _parts(step: StepRecord) -> list[PromptPart]:
    return step.payload.parts if isinstance(step.payload, UserInput) else []


def _squeezed(inputs: Sequence[StepRecord], room: int) -> list[StepRecord]:
    """With as many of their parts as fit: what was asked before its background, and the small before the large."""
    if tokens.of_steps(inputs) <= room:
        return list(inputs)
    room -= len(inputs) * tokens.of(UserInput(type="user_input", parts=[_TOO_LARGE]))
    ranked = sorted(
        (not _is_job(part), tokens.of_part(part), step.seq, at)
        for step in inputs
        for at, part in enumerate(_parts(step))
    )
    fitting = set()
    for _, size, seq, at in ranked:
        if size <= room:
            room -= size
            fitting.add((seq, at))
    kept = [[part for at, part in enumerate(_parts(step)) if (step.seq, at) in fitting] for step in inputs]
    return [
        step if parts == _parts(step) else epochs.revised(step, parts=[*parts, _TOO_LARGE])
        for step, parts in zip(inputs, kept, strict=True)
    ]


def _with_shorter_results(group: Group, room: int) -> Group:
    results = [(step, step.payload.text) for step in group if isinstance(step.payload, ToolResult)]
    if not results or tokens.of_steps(group) <= room:
        return group
    bare = tokens.of_steps([group[0], *(epochs.revised(step, text="") for step, _ in results)])
    share = (room - bare) // len(results)
    return [group[0], *(epochs.revised(step, text=tokens.cut(text, share)) for step, text in results)]
