"""Opens a new epoch when the history nears the model's window: a summary, then the Steps that are kept."""

from collections.abc import Sequence

from junior.agent.failure import TurnFailed
from junior.agent.history import epochs, selection
from junior.agent.history.epochs import Epoch
from junior.agent.history.selection import Selection
from junior.agent.history.summaries import Summariser
from junior.agent.journal import Journal
from junior.agent.models import tokens
from junior.contract import ContextEpochStarted, TurnError, TurnRecord
from junior.store.edits import step_edits

LEAST_ROOM = 400
_SUMMARY_SHARE, _SUMMARY_TOKENS = 0.25, 4_000
_MOST_LISTED = 5
_NOTES = 200
"""Tokens set aside for the Step that opens the epoch, less its summary."""

_LEFT_OUT = "Left out: part of the input, which is too large for the model's context window."
_TOO_LARGE = TurnError(
    code="input_too_large",
    detail="The input is too large for the model's context window, so I did not read it. Send less at a time.",
)
_NO_ROOM = TurnError(
    code="input_too_large",
    detail="The system prompt and the tools fill the model's context window (AI_CONTEXT_TOKENS).",
)


async def compact(journal: Journal, summariser: Summariser, room: int) -> None:
    """Bring the history within `room` tokens, or raise `TurnFailed`."""
    if room < LEAST_ROOM:
        raise TurnFailed(_NO_ROOM)
    paused = await journal.paused_turns()
    chosen = selection.choose(journal.history, journal.turn, paused, room - _NOTES)
    await _open(journal, summariser, chosen, paused, room)


async def shrink(journal: Journal, summariser: Summariser) -> None:
    """For a provider that knows better than the estimate. Each call takes something out, or raises `TurnFailed`."""
    history, paused = journal.history, await journal.paused_turns()
    whole = [step for group in epochs.groups(history.steps) for step in group]
    for room in (history.tokens, history.tokens // 2):  # the Turn's own inputs go last
        chosen = selection.choose(history, journal.turn, paused, room)
        if tokens.of_steps(chosen.kept) < tokens.of_steps(whole) or chosen.jobless:
            await _open(journal, summariser, chosen, paused, room + _NOTES)
            return
    if not (history.start and history.start.summary):
        raise TurnFailed(_TOO_LARGE)
    await _open(journal, summariser, chosen, paused, 0)  # only the summary is left to take out


async def _open(
    journal: Journal, summariser: Summariser, chosen: Selection, paused: Sequence[TurnRecord], room: int
) -> None:
    earlier = journal.history.start
    summary = earlier.summary if earlier else None
    is_lossy = bool(earlier and epochs.DROPPED in (earlier.notes or []))
    spare = room - _NOTES - tokens.of_steps(chosen.kept)
    if chosen.dropped:
        replaced = tokens.of_steps(chosen.dropped) + tokens.of_text(summary or "")
        most = int(min(spare, room * _SUMMARY_SHARE, _SUMMARY_TOKENS, replaced))
        fresh = await summariser.summarise(summary, [step.payload for step in chosen.dropped], most)
        summary, is_lossy = fresh or summary, fresh is None
    if summary and tokens.of_part(summary) > spare:
        summary, is_lossy = None, True
    notes = [epochs.DROPPED] * is_lossy + _still_open([journal.turn, *paused])
    start = ContextEpochStarted(type="context_epoch_started", reason="compaction", summary=summary, notes=notes or None)
    await journal.open_epoch(
        Epoch(start, chosen.kept),
        summariser.responses,
        footnote=_LEFT_OUT if chosen.left_out else None,
        error=_TOO_LARGE if chosen.jobless else None,
    )


def _still_open(turns: Sequence[TurnRecord]) -> list[str]:
    """From the Turns' own records, so that no summary can lose it."""
    calls = [call_id for turn in turns for call_id in turn.waiting_on]
    children = sum(len(turn.awaiting or []) for turn in turns)
    if not (calls or children):
        return []
    listed = f" ({', '.join(calls[-_MOST_LISTED:])})" if calls else ""
    return [step_edits.note(f"Outcomes still to come: {len(calls)} of tool calls{listed}, {children} of child agents.")]
