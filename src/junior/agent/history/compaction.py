"""Opens a new epoch when the history nears the model's window: a summary, then the Steps that are kept."""

from collections.abc import Sequence

from junior.agent.history import epochs, selection
from junior.agent.history.epochs import Epoch
from junior.agent.history.history import History
from junior.agent.history.selection import Selection
from junior.agent.history.summaries import Summariser
from junior.agent.journal import Journal
from junior.agent.models import tokens
from junior.agent.prompt import channel_part
from junior.agent.run import TurnFailed
from junior.contract import ContextEpochStarted, StepRecord, TurnError, TurnRecord, UserInput
from junior.store.edits import step_edits

MIN_ROOM = 400
_SUMMARY_SHARE, _SUMMARY_TOKENS = 0.25, 4_000
_CHANNEL_SHARE = 0.25
_MAX_LISTED_CALLS = 5
_NOTE_TOKENS = 200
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
    if room < MIN_ROOM:
        raise TurnFailed(_NO_ROOM)
    paused = await journal.paused_turns()
    channel = _channel(journal.history, int(room * _CHANNEL_SHARE))
    room -= sum(map(tokens.of_part, channel))
    chosen = selection.choose(journal.history, journal.turn, paused, room - _NOTE_TOKENS)
    await _open_epoch(journal, summariser, chosen, paused, room, channel)


async def shrink(journal: Journal, summariser: Summariser) -> None:
    """Shorten a history that the provider found too long. Each call takes something out, or raises `TurnFailed`."""
    history, paused = journal.history, await journal.paused_turns()
    whole = [step for group in epochs.groups(history.steps) for step in group]
    for room in (history.tokens, history.tokens // 2):  # the Turn's own inputs go last
        chosen = selection.choose(history, journal.turn, paused, room)
        if tokens.of_steps(chosen.kept) < tokens.of_steps(whole) or chosen.lost_job:
            channel = _channel(history, int(room * _CHANNEL_SHARE))
            await _open_epoch(journal, summariser, chosen, paused, room + _NOTE_TOKENS, channel)
            return
    if not (history.start and history.start.summary):
        raise TurnFailed(_TOO_LARGE)
    await _open_epoch(journal, summariser, chosen, paused, 0, [])  # only the summary is left to take out


async def _open_epoch(
    journal: Journal,
    summariser: Summariser,
    chosen: Selection,
    paused: Sequence[TurnRecord],
    room: int,
    channel: list[str],
) -> None:
    earlier = journal.history.start
    summary = earlier.summary if earlier else None
    is_lossy = bool(earlier and epochs.DROPPED in (earlier.notes or []))
    spare = room - _NOTE_TOKENS - tokens.of_steps(chosen.kept)
    if chosen.dropped:
        replaced = tokens.of_steps(chosen.dropped) + tokens.of_text(summary or "")
        max_tokens = int(min(spare, room * _SUMMARY_SHARE, _SUMMARY_TOKENS, replaced))
        fresh = await summariser.summarise(summary, [step.payload for step in chosen.dropped], max_tokens)
        summary, is_lossy = fresh or summary, fresh is None
    if summary and tokens.of_part(summary) > spare:
        summary, is_lossy = None, True
    notes = [epochs.DROPPED] * is_lossy + _still_open([journal.turn, *paused])
    notes += [part for part in channel if part not in _parts(chosen.kept)]
    start = ContextEpochStarted(type="context_epoch_started", reason="compaction", summary=summary, notes=notes or None)
    await journal.open_epoch(
        Epoch(start, chosen.kept),
        summariser.responses,
        footnote=_LEFT_OUT if chosen.left_out else None,
        error=_TOO_LARGE if chosen.lost_job else None,
    )


def _channel(history: History, max_tokens: int) -> list[str]:
    """The newest `<channel>` part, if it fits. No summary may stand for a channel's instructions."""
    parts = [*((history.start and history.start.notes) or []), *_parts(history.steps)]
    return [part for part in list(filter(channel_part.is_part, parts))[-1:] if tokens.of_part(part) <= max_tokens]


def _parts(steps: Sequence[StepRecord]) -> list[str]:
    inputs = (step.payload for step in steps if isinstance(step.payload, UserInput))
    return [part for each in inputs for part in each.parts if isinstance(part, str)]


def _still_open(turns: Sequence[TurnRecord]) -> list[str]:
    """A note on the outcomes still to come, made from the Turns' records so that no summary can lose it."""
    calls = [call_id for turn in turns for call_id in turn.waiting_on]
    children = sum(len(turn.awaiting or []) for turn in turns)
    if not (calls or children):
        return []
    listed = f" ({', '.join(calls[-_MAX_LISTED_CALLS:])})" if calls else ""
    return [step_edits.note(f"Outcomes still to come: {len(calls)} of tool calls{listed}, {children} of child agents.")]
