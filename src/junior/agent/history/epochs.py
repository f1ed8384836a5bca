"""What a new epoch is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from junior.agent.history.history import History
from junior.contract import ContextEpochStarted, ModelResponse, StepRecord, ToolResult, UserInput
from junior.store.edits import step_edits

Group = list[StepRecord]
"""Steps that stay or go together: an input, or a response with the results of its calls."""


@dataclass(frozen=True)
class Epoch:
    start: ContextEpochStarted
    kept: Sequence[StepRecord]

    def history(self) -> History:
        """The history that this epoch would make, once stored."""
        history = History()
        history.add("", self.start)
        history.extend(self.kept)
        return history


def groups(steps: Iterable[StepRecord]) -> list[Group]:
    found: list[Group] = []
    for step in steps:
        if isinstance(step.payload, UserInput | ModelResponse):
            found.append([step])
        elif isinstance(step.payload, ToolResult) and found:
            found[-1].append(step)
    return found


DROPPED = step_edits.note("Older history was dropped, with no summary. If you need something from it, say so and ask.")
