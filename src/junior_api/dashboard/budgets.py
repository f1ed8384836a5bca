"""Loads the budgets that the Overview shows one reader."""

from collections.abc import Sequence
from dataclasses import dataclass

from junior.contract import Budget, SpendRecord
from junior.errors import Invalid
from junior.store import access
from junior.store.access import Caller
from junior.store.budgets import ledger, report, subjects, typed
from junior.store.db import Session

_SHOWN = 12


@dataclass(frozen=True)
class View:
    totals: Sequence[SpendRecord]
    """What the installation has spent today and this month, whether or not it has a limit."""
    may_raise: bool
    whose: str
    """What an admin has searched for."""
    cause: str
    """Why that search found nobody."""
    shown: Sequence[Budget]
    left_out: int
    used_up: int
    nearly_used_up: int
    held_turns: int


def load(session: Session, caller: Caller, timezone: str, whose: str) -> View:
    may_raise = access.may(session, caller, access.Administer())
    whose, cause = whose.strip() if may_raise else "", ""
    try:
        found = report.visible(session, caller, timezone, typed.subject(session, whose) if whose else None)
    except Invalid as error:
        found, cause = [], f"{error}."
    shown = [each for place, each in enumerate(found) if place < _SHOWN or each.scope == "total"]
    shown.sort(key=lambda each: not ledger.is_nearly_reached(each) and each.scope != "total")
    used_up = sum(map(ledger.is_reached, found))
    return View(
        totals=ledger.of_subject(session, subjects.TOTAL, timezone),
        may_raise=may_raise,
        whose=whose,
        cause=cause,
        shown=report.named(session, shown),
        left_out=len(found) - len(shown),
        used_up=used_up,
        nearly_used_up=sum(map(ledger.is_nearly_reached, found)) - used_up,
        held_turns=subjects.count_held(session) if may_raise else 0,
    )
