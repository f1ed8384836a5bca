"""Raises a budget until it resets, and lets the Turns that it held go on."""

from junior.contract import Budget, RaiseBudget
from junior.errors import Invalid
from junior.store import access
from junior.store.access import Caller
from junior.store.budgets import holds, ledger, periods, report, subjects, wording
from junior.store.budgets.subjects import Subject
from junior.store.db import Database, Session, rows


async def apply(database: Database, caller: Caller, asked: RaiseBudget, timezone: str) -> tuple[Budget, int]:
    """Returns the budget, and how many Turns go on. If this process dies in between, a worker resumes them."""

    def write(session: Session) -> tuple[Budget, int]:
        """Count before the commit, since a worker may resume them straight after it."""
        return _store(session, caller, asked, timezone), len(holds.with_room(session, timezone))

    outcome = await database.write(write)
    await holds.release(database, timezone)
    return outcome


def _store(session: Session, caller: Caller, asked: RaiseBudget, timezone: str) -> Budget:
    access.require(session, caller, access.Administer())
    subject = Subject(asked.scope, asked.subject)
    if not subjects.exists(session, subject):
        noun = "budget for the installation (its subject is `total`)" if subject.scope == "total" else subject.scope
        raise Invalid(f"subject: Junior knows no {noun} with the id {subject.id}")
    if asked.unit == "tokens" and asked.limit % 1:
        raise Invalid("limit: expected a whole number of tokens")
    records = ledger.add(session, [subject], timezone)  # this locks them, so of two raises the higher one stands
    budget = _find(ledger.budgets(session, [subject], records, timezone), asked)
    if asked.limit <= budget.limit:
        raise Invalid(f"limit: expected more than the present {wording.limit(budget)}")
    if asked.limit <= budget.spent:
        raise Invalid(f"limit: expected more than the {wording.amount(budget.spent, budget.unit)} already spent")
    [record] = (each for each in records if each.period == periods.key(asked.period, session.now, timezone))
    if asked.unit == "tokens":
        rows.update(session, record, raised_tokens=int(asked.limit))
    else:
        rows.update(session, record, raised_dollars=asked.limit)
    old, new = (wording.amount(limit, budget.unit) for limit in (budget.limit, asked.limit))
    ledger.add_to_audit_log(session, "budget.raised", caller.person_id, budget, f"{old} to {new}")
    [raised] = report.named(session, [rows.changed(budget, limit=asked.limit, raised=True)])
    return raised


def _find(budgets: list[Budget], asked: RaiseBudget) -> Budget:
    for budget in budgets:
        if (budget.unit, budget.period) == (asked.unit, asked.period):
            return budget
    others = ", ".join(wording.measure(budget) for budget in budgets) or "none"
    raise Invalid(f"There is no limit in {asked.unit}-per-{asked.period} to raise. This subject's limits: {others}")
