"""Estimates tokens, with no tokenizer: four bytes of JSON make one."""

import json
from collections.abc import Iterable

from junior.contract import PromptPart, StepPayload, StepRecord, UserInput, wire

_BYTES = 4
_IMAGE = 1_600
_AROUND_A_PART = 8
_AROUND_A_STEP = 24


def of_text(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) // _BYTES + 1


def of_part(part: PromptPart) -> int:
    return _AROUND_A_PART + (of_text(part) if isinstance(part, str) else _IMAGE)


def of(payload: StepPayload) -> int:
    if isinstance(payload, UserInput):
        return _AROUND_A_STEP + sum(map(of_part, payload.parts))
    return _AROUND_A_STEP + len(wire.dumps(payload).encode()) // _BYTES


def of_steps(steps: Iterable[StepRecord]) -> int:
    return sum(of(step.payload) for step in steps)


def cut(text: str, most: int) -> str:
    """Its beginning, if the whole is more than `most` tokens."""
    kept = text
    while kept and (size := of_text(kept)) > most:
        kept = kept[: max(0, len(kept) * (most - 8) // size)]
    return text if kept == text else f"{kept} [Cut to fit.]"
