"""What the subcommands of `junior budgets` do."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator

from junior import settings
from junior.contract import Budget, BudgetPage, wire
from junior.errors import Invalid, SetupError
from junior.store.access import TERMINAL
from junior.store.budgets import raises, report, typed, wording
from junior.store.db import Database, Session
from junior_cli import app_database, columns, sanitize


def show(whose: str | None, limit: int, *, as_json: bool) -> None:
    def read(session: Session, timezone: str) -> tuple[list[Budget], int]:
        subject = None if whose is None else typed.subject(session, whose)
        found = report.visible(session, TERMINAL, timezone, subject)
        return report.named(session, found[:limit]), len(found)

    with _opened() as (database, timezone):
        shown, count = asyncio.run(database.read(read, timezone))
    if as_json:
        print(wire.dumps(BudgetPage(items=shown)))
    elif shown:
        head = ("WHOSE", "NAME", "BUDGET", "SPENT", "LIMIT", "USED", "HELD", "RESETS")
        print(columns.table(head, (_cells(budget, timezone) for budget in shown)))
    else:
        print("No limit applies. `budgets` in app/policy.yaml sets them.", file=sys.stderr)
    if count > len(shown):
        print(f"{count - len(shown):,} less used are not shown: raise --limit, or say whose.", file=sys.stderr)


def raise_to(whose: str, measure: str, limit: str) -> None:
    with _opened() as (database, timezone):
        subject = asyncio.run(database.read(typed.subject, whose))
        asked = typed.raise_request(subject, measure, limit)
        budget, resumed = asyncio.run(raises.apply(database, TERMINAL, asked, timezone))
    print(
        f"The budget for {sanitize.line(budget.name or budget.subject)} is {wording.amount(budget.limit, budget.unit)} "
        f"until {wording.reset_time(budget, timezone)}. Turns that go on: {resumed}."
    )


@contextlib.contextmanager
def _opened() -> Iterator[tuple[Database, str]]:
    configured = settings.load()
    with app_database.opened(configured) as database:
        try:
            yield database, configured.junior_timezone
        except Invalid as error:
            raise SetupError(str(error)) from None


def _cells(budget: Budget, timezone: str) -> tuple[str, ...]:
    return (
        budget.subject,
        budget.name or "",
        wording.measure(budget),
        wording.figure(budget.spent, budget.unit),
        wording.figure(budget.limit, budget.unit) + (" (raised)" if budget.raised else ""),
        f"{report.percent(budget)}%",
        str(budget.held_turns or ""),
        wording.reset_time(budget, timezone),
    )
