"""Reads from a running Turn's stored Steps what it does next."""

from collections.abc import Sequence
from typing import Literal

from junior.agent.tool import is_silence
from junior.contract import ModelResponse, StepRecord, ToolCall, ToolResult, TurnRecord


def choose(
    turn: TurnRecord, committed: Sequence[StepRecord], added: Sequence[StepRecord]
) -> Literal["call_tools", "ask_model", "finish"]:
    """Decide from the Steps since the Turn's checkpoint. `added` are those of the open transaction."""
    if turn.error or turn.held_at:
        return "finish"
    if turn.released:
        return "call_tools"
    count = (added or committed)[-1].seq - turn.checkpoint + 1
    newest, *later = (step.payload for step in [*committed[-count:], *added][-count:])
    if not isinstance(newest, ModelResponse):
        return "ask_model"
    results = [payload for payload in later if isinstance(payload, ToolResult)]
    if len(results) < sum(isinstance(part, ToolCall) for part in newest.parts):
        return "call_tools"
    is_done = not results or any(result.status == "waiting" or is_silence(result) for result in results)
    return "finish" if is_done else "ask_model"
