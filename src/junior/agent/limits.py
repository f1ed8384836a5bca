"""The limits that a root Turn shares with its children, and the meter that a Run checks against them."""

import time

from junior.agent.run import TurnFailed
from junior.contract import TurnError, TurnRecord
from junior.settings import Settings
from junior.store.conversations.spending import Spent

MAX_CARDS_AND_FILES = 25

CHECKED_BEFORE_CALLS = ("tool_call_limit", "token_limit", "cost_limit")
"""A Turn that fails with one of these codes has not begun its open calls."""


class Meter:
    """What a Turn and its relatives have spent, with the clock of the Run in progress."""

    def __init__(self, turn: TurnRecord, settings: Settings) -> None:
        self.by_relatives = Spent()
        self._turn = turn
        self._settings = settings
        self._since = time.monotonic()

    @property
    def seconds(self) -> float:
        """The Turn's own running time. It stands still during a model's outage."""
        return self._turn.seconds + (0 if self._turn.outage_since else max(time.monotonic() - self._since, 0))

    @property
    def spent(self) -> Spent:
        """What counts toward the limits: this Turn's spending, and its relatives' as of the last commit."""
        return self.by_relatives.plus(self._turn, self.seconds)

    @property
    def seconds_left(self) -> float:
        return self._settings.junior_turn_seconds - self.spent.seconds

    def share_spent(self, uncommitted: TurnRecord) -> float:
        """The share that is spent of the nearest limit, for the Turn as a transaction has just changed it."""
        spent = self.by_relatives.plus(uncommitted, self.seconds)
        return max(
            spent.seconds / self._settings.junior_turn_seconds,
            spent.tool_calls / self._settings.junior_turn_tool_calls,
            spent.dollars / self._settings.junior_turn_dollars,
            spent.tokens / self._settings.junior_turn_tokens,
        )

    def exclude_seconds(self, seconds: float) -> None:
        """Keep that much of this Run from counting toward the time limit."""
        self._since += seconds

    def exclude_time_since_commit(self) -> None:
        self._since = time.monotonic()

    def note_commit(self, turn: TurnRecord) -> None:
        self._since += turn.seconds - self._turn.seconds  # the commit's own time is still to be counted
        self._turn = turn


def check(spent: Spent, settings: Settings) -> None:
    """Raise `TurnFailed` at a limit. Spending only grows, so after a child has failed here its root fails too."""
    if spent.seconds >= settings.junior_turn_seconds:
        raise out_of_time(settings)
    if spent.tool_calls > settings.junior_turn_tool_calls:
        detail = f"It needed more than {settings.junior_turn_tool_calls:,} tool calls (JUNIOR_TURN_TOOL_CALLS)."
        raise TurnFailed(TurnError(code="tool_call_limit", detail=detail))
    if spent.dollars >= settings.junior_turn_dollars:
        detail = f"It reached the limit of ${settings.junior_turn_dollars:g} (JUNIOR_TURN_DOLLARS)."
        raise TurnFailed(TurnError(code="cost_limit", detail=detail))
    if spent.tokens >= settings.junior_turn_tokens:
        detail = f"It reached the limit of {settings.junior_turn_tokens:,} tokens (JUNIOR_TURN_TOKENS)."
        raise TurnFailed(TurnError(code="token_limit", detail=detail))


def out_of_time(settings: Settings) -> TurnFailed:
    detail = f"It took more than {settings.junior_turn_seconds:g} seconds (JUNIOR_TURN_SECONDS)."
    return TurnFailed(TurnError(code="time_limit", detail=detail))
