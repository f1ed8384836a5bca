"""Gets the model's next response, with a history that it will take."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from junior.agent import compaction, limits, request, rollback
from junior.agent.definition import Agent
from junior.agent.epochs import Epoch
from junior.agent.history import History
from junior.agent.journal import Journal
from junior.agent.summaries import Summariser
from junior.contract import ModelResponse, TextDelta, TextReset
from junior.settings import Settings

OnText = Callable[[TextDelta | TextReset], None]

_FULL = 0.9
_DENSEST = 4
"""No text takes more than this many times its estimate."""


async def advance(agent: Agent, journal: Journal, settings: Settings, on_text: OnText, deadline: float) -> None:
    """Store a response or, if the history is too long for that, a shorter epoch. Raises `TurnFailed`."""
    model, turn_id = agent.model_for(journal.turn), journal.turn.turn_id

    def delta(text: str) -> None:
        on_text(TextDelta(type="text.delta", turn_id=turn_id, text=text))

    def reset() -> None:
        on_text(TextReset(type="text.reset", turn_id=turn_id))

    async def respond(history: History) -> ModelResponse:
        try:
            async with asyncio.timeout_at(deadline):
                return await request.respond(
                    model, agent.instructions, agent.definitions, history, settings, delta, reset
                )
        except TimeoutError:
            reset()
            raise limits.out_of_time(settings) from None

    fast = agent.fast_model or model
    summariser = Summariser(fast, agent.window(fast, settings), deadline)
    room = _room(journal.history, agent.window(model, settings), agent.overhead)
    if journal.history.tokens > room:
        await compaction.compact(journal, summariser, room)
        return
    try:
        await journal.add_response(*await _with_rollback(respond, journal.history, turn_id))
    except request.Overflow:
        await compaction.shrink(journal, summariser)


def _room(history: History, window: int, overhead: int) -> int:
    """What the history may hold, as it is estimated. The provider's last count corrects for denser text."""
    estimated, counted = history.counted
    density = min(max(counted / (estimated + overhead), 1), _DENSEST)
    # Only a new epoch forgets that count, so it must not be what rules one out.
    least = min(compaction.LEAST_ROOM, int(window * _FULL) - overhead)
    return max(int(window * _FULL / density) - overhead, least)


async def _with_rollback(
    respond: Callable[[History], Awaitable[ModelResponse]], history: History, turn_id: str
) -> tuple[ModelResponse, Epoch | None]:
    try:
        return await respond(history), None
    except request.Rejected:
        for epoch in rollback.forms(history, turn_id):
            with contextlib.suppress(request.Rejected):
                return await respond(epoch.history()), epoch
        raise
