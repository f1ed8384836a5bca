"""Lists budgets for people, with what has been spent against each and how many Turns it holds."""

from collections import Counter
from collections.abc import Iterable

from junior.contract import Budget, BudgetPage
from junior.store import access
from junior.store.access import Caller
from junior.store.budgets import ledger, subjects, wording
from junior.store.budgets.subjects import Subject
from junior.store.db import Session, paging, rows
from junior.store.tables import TaskRow


def page(session: Session, caller: Caller, asked: paging.Page, timezone: str) -> BudgetPage:
    found = visible(session, caller, timezone)
    ordered = found[::-1] if asked.order == "asc" else found
    items, cursor = paging.by_offset(ordered, paging.Page(asked.limit, asked.cursor))
    return BudgetPage(items=named(session, items), next_cursor=cursor)


def visible(session: Session, caller: Caller, timezone: str, only: Subject | None = None) -> list[Budget]:
    """The budgets that the caller may see, the most used first. An admin may ask for all of `only` one subject's."""
    held = _held_counts(session)
    own = [subjects.TOTAL, Subject("person", caller.person_id) if caller.person_id else subjects.TERMINAL]
    if only:
        access.require(session, caller, access.Administer())
        found = ledger.current(session, [only], timezone)
    elif access.may(session, caller, access.Administer()):
        records = ledger.spending(session, timezone)
        everyone = {*own, *held, *(Subject(record.scope, record.subject) for record in records)}
        found = [
            budget
            for budget in ledger.budgets(session, everyone, records, timezone)
            if budget.spent or budget.raised or _holds(budget, held) or subjects.of_budget(budget) in own
        ]
    else:
        task_ids = rows.scalars(session, TaskRow.task_id, TaskRow.creator_id == caller.person_id)
        found = ledger.current(session, [*own, *(Subject("task", task_id) for task_id in task_ids)], timezone)
    found.sort(key=lambda budget: (-_share(budget), budget.scope, budget.subject, budget.period, budget.unit))
    return _with_held(found, held)


def percent(budget: Budget) -> int:
    """Rounded down, so that 100 means used up."""
    return int(round(100 * _share(budget), 8))


def _share(budget: Budget) -> float:
    """How much of a budget is used, where 1 is all of it."""
    return budget.spent / budget.limit if budget.limit else 1


def named(session: Session, budgets: Iterable[Budget]) -> list[Budget]:
    return [budget.model_copy(update={"name": wording.subject(session, budget)}) for budget in budgets]


def _held_counts(session: Session) -> Counter[Subject]:
    return Counter(payer for _, payers in subjects.of_held(session) for payer in payers)


def _holds(budget: Budget, held: Counter[Subject]) -> int:
    return held[subjects.of_budget(budget)] if ledger.is_reached(budget) else 0


def _with_held(budgets: Iterable[Budget], held: Counter[Subject]) -> list[Budget]:
    return [
        each.model_copy(update={"held_turns": count}) if (count := _holds(each, held)) else each for each in budgets
    ]
