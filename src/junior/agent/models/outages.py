"""Waits out a model's outage. The Turn stays `running`, so later inputs keep their order, but it holds no worker."""

import random
from collections.abc import Callable

from junior.contract import Source, TurnError, TurnRecord
from junior.settings import Settings
from junior.store.conversations import notices, turn_states
from junior.store.db import Session, rows

NOTICE = "The model is not answering right now. I will keep trying, and answer here when it is back."

_MAX_BACK_OFF_SECONDS = 30


def record(
    session: Session,
    turn: TurnRecord,
    error: TurnError,
    settings: Settings,
    root_has_delivery: Callable[[Source], bool],
) -> TurnRecord:
    """Note that the model is down and tell people, or fail the Turn if it has waited long enough."""
    waited = _waited(session, turn)
    if waited >= settings.junior_model_outage_seconds:
        if waited:
            error = rows.changed(
                error, detail=f"{error.detail} I tried for {waited:,.0f} seconds (JUNIOR_MODEL_OUTAGE_SECONDS)."
            )
        return turn_states.begin_failing(session, turn, error)
    notices.add_to_root(session, turn, "outage", f"{NOTICE} ({error.detail})", root_has_delivery)
    return turn_states.begin_outage(session, turn)


def next_wait(session: Session, turn: TurnRecord, retry_after: float, settings: Settings) -> float:
    """Seconds until the next try. The last try comes when the Turn has waited as long as it may."""
    waited = _waited(session, turn)
    back_off = min(max(waited / 4, settings.junior_retry_seconds), _MAX_BACK_OFF_SECONDS)
    wait = max(retry_after, back_off / 2) + random.uniform(0, back_off / 2)
    return max(min(wait, settings.junior_model_outage_seconds - waited), 0)


def _waited(session: Session, turn: TurnRecord) -> float:
    return max((session.now - (turn.outage_since or session.now)).total_seconds(), 0)
