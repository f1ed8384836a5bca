"""The limits of a Turn."""

from junior.agent.failure import TurnFailed
from junior.contract import TurnError, TurnRecord
from junior.settings import Settings


def check(turn: TurnRecord, seconds: float, settings: Settings) -> None:
    if seconds >= settings.junior_turn_seconds:
        raise out_of_time(settings)
    if turn.tool_calls > settings.junior_turn_tool_calls:
        detail = f"It needed more than {settings.junior_turn_tool_calls:,} tool calls (JUNIOR_TURN_TOOL_CALLS)."
        raise TurnFailed(TurnError(code="tool_call_limit", detail=detail))
    if (turn.usage.cost_usd or 0) >= settings.junior_turn_dollars:
        detail = f"It reached the limit of ${settings.junior_turn_dollars:g} (JUNIOR_TURN_DOLLARS)."
        raise TurnFailed(TurnError(code="cost_limit", detail=detail))


def share_spent(turn: TurnRecord, seconds: float, settings: Settings) -> float:
    """Of the limit that is nearest."""
    return max(
        seconds / settings.junior_turn_seconds,
        turn.tool_calls / settings.junior_turn_tool_calls,
        (turn.usage.cost_usd or 0) / settings.junior_turn_dollars,
    )


def out_of_time(settings: Settings) -> TurnFailed:
    detail = f"It took more than {settings.junior_turn_seconds:g} seconds (JUNIOR_TURN_SECONDS)."
    return TurnFailed(TurnError(code="time_limit", detail=detail))
