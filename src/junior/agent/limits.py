"""The limits that a root Turn shares with its children."""

from junior.agent.failure import TurnFailed
from junior.contract import TurnError
from junior.settings import Settings
from junior.store.conversations.spending import Spent

MOST_CARDS_AND_FILES = 25

CHECKED_BEFORE_CALLS = ("tool_call_limit", "token_limit", "cost_limit")
"""A Turn that fails with one of these codes has not begun its open calls."""


def check(spent: Spent, settings: Settings) -> None:
    """Raises `TurnFailed`. Spending only grows, so after a child has failed here its root fails too."""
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


def share_spent(spent: Spent, settings: Settings) -> float:
    """The share that is spent of the nearest limit."""
    return max(
        spent.seconds / settings.junior_turn_seconds,
        spent.tool_calls / settings.junior_turn_tool_calls,
        spent.dollars / settings.junior_turn_dollars,
        spent.tokens / settings.junior_turn_tokens,
    )


def out_of_time(settings: Settings) -> TurnFailed:
    detail = f"It took more than {settings.junior_turn_seconds:g} seconds (JUNIOR_TURN_SECONDS)."
    return TurnFailed(TurnError(code="time_limit", detail=detail))
