"""Holds a Run to its budgets: checks them before each model request, and charges them for each reply."""

import asyncio
import contextlib

from junior.agent.journal import Journal, Write
from junior.agent.run import BudgetReached
from junior.contract import TurnRecord, Usage
from junior.store.budgets import holds, ledger
from junior.store.conversations import turns
from junior.store.conversations.leases import LeaseLost
from junior.store.db import Session, Unavailable

_CANCELLED_SECONDS = 1


async def require_budget(journal: Journal) -> None:
    """Raise `BudgetReached` unless a model request may be made now."""
    if await journal.read(ledger.is_used_up, journal.turn, journal.settings.junior_timezone):
        raise BudgetReached


async def hold(journal: Journal) -> None:
    """Store the notice of a budget that is used up. The Turn pauses once that is delivered."""
    await journal.commit(lambda session, turn: holds.hold(session, turn, journal.settings.junior_timezone))


async def commit(journal: Journal, usage: Usage, write: Write) -> None:
    """Charge for a reply in the transaction that stores it. If a Stop elsewhere came first, charge it all the same."""

    def charged(session: Session, turn: TurnRecord) -> TurnRecord:
        turn = write(session, turn)
        _charge(session, journal, usage)
        return turn

    try:
        await journal.commit(charged)
    except LeaseLost:
        stored = await journal.read(turns.get, journal.turn.turn_id)
        if stored and stored.usage == journal.turn.usage:  # or a commit that seemed to fail has charged it
            await add(journal, usage)
        raise


async def add(journal: Journal, usage: Usage) -> None:
    """Charge the budgets alone. It needs no lease, and holds up a cancelled Run only briefly."""
    if (task := asyncio.current_task()) and task.cancelling():
        with contextlib.suppress(Unavailable):
            await journal.database.write(_charge, journal, usage, timeout_seconds=_CANCELLED_SECONDS)
    else:
        await journal.database.write(_charge, journal, usage, background=True)


def _charge(session: Session, journal: Journal, usage: Usage) -> None:
    ledger.charge(session, journal.turn, usage, journal.settings.junior_timezone)
