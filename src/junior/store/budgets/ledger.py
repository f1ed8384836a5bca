"""Counts each model response against the budgets of the installation, a person, a channel and a task.

A response is charged in the transaction that stores it, and every request is checked first. Nothing is reserved, so a
budget is passed by the requests that were under way when it ran out, and by no more.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa
import structlog
from sqlalchemy.dialects import postgresql, sqlite

from junior import sources
from junior.contract import Budget, BudgetPeriod, BudgetScope, SpendRecord, TurnRecord, Usage
from junior.policy import rules
from junior.store import alerts, audit
from junior.store.budgets import periods, wording
from junior.store.conversations import askers, children, conversations
from junior.store.db import Prepared, Session, rows
from junior.store.people import groups, tokens
from junior.store.tables import SpendRow

log = structlog.get_logger(__name__)

PAGE = "/overview#budgets"
WARN_AT = 0.8
PERIODS: tuple[BudgetPeriod, ...] = ("day", "month")


class Subject(NamedTuple):
    scope: BudgetScope
    id: str


TOTAL = Subject("total", "total")

_SLOTS = ("first", "second", "third", "fourth")
_CURRENT = Prepared(
    sa.select(SpendRow).where(
        sa.or_(*(SpendRow.period == sa.bindparam(period) for period in PERIODS)),
        sa.or_(*(SpendRow.subject == sa.bindparam(slot) for slot in _SLOTS)),
    )
)


def subjects(session: Session, turn: TurnRecord) -> tuple[Subject, ...]:
    """Who pays for a Turn. Every transaction locks their rows in this order, with the most shared one last."""
    root = children.root_turn(session, turn)
    task_id, channel_id = sources.task_id(root.source), conversations.get(session, root.conversation_id).channel_id
    return (
        *([Subject("task", task_id)] if task_id else []),
        Subject("person", askers.first_person(session, root) or rules.TERMINAL),
        *([Subject("channel", channel_id)] if channel_id else []),
        TOTAL,
    )


def is_used_up(session: Session, turn: TurnRecord, timezone: str) -> bool:
    return bool(reached(session, subjects(session, turn), timezone))


def reached(session: Session, payers: Sequence[Subject], timezone: str) -> list[Budget]:
    """The budgets of a Turn's subjects that are used up."""
    return [budget for budget in current(session, payers, timezone) if budget.spent >= budget.limit]


def current(session: Session, payers: Sequence[Subject], timezone: str) -> list[Budget]:
    """The budgets of up to four subjects, with what each has spent."""
    slots = dict.fromkeys(_SLOTS, "") | {slot: payer.id for slot, payer in zip(_SLOTS, payers, strict=False)}
    keys: dict[str, str] = {period: periods.key(period, session.now, timezone) for period in PERIODS}
    records = rows.select(session, SpendRecord, _CURRENT, **keys, **slots)
    return [budget for payer in payers for budget in budgets(session, payer, records, timezone)]


def budgets(session: Session, subject: Subject, records: Iterable[SpendRecord], timezone: str) -> list[Budget]:
    """A subject's budgets, from those of the records that are its own and current."""
    own = {record.period: record for record in records if record.subject == subject.id}
    found = []
    for limit in rules.limits(session.policy, subject.scope, _exception(session, subject)):
        record = own.get(periods.key(limit.period, session.now, timezone))
        spent, raised = (vars(record)[limit.unit], vars(record)[f"raised_{limit.unit}"] or 0) if record else (0, 0)
        budget = Budget(
            scope=subject.scope,
            subject=subject.id,
            unit=limit.unit,
            period=limit.period,
            rule=limit.rule,
            limit=max(limit.amount, raised),
            spent=round(spent, 10),
            raised=raised > limit.amount or None,
            resets_at=periods.end(limit.period, session.now, timezone),
        )
        found.append(budget)
    return found


def charge(session: Session, turn: TurnRecord, usage: Usage, timezone: str) -> None:
    """Count a response, and warn admins of each budget that it takes past `WARN_AT`."""
    used = {"dollars": usage.cost_usd or 0.0, "tokens": usage.input_tokens + usage.output_tokens}
    for subject in subjects(session, turn):
        records = [add(session, subject, period, timezone, used["dollars"], int(used["tokens"])) for period in PERIODS]
        for budget in budgets(session, subject, records, timezone):
            if budget.spent - used[budget.unit] < WARN_AT * budget.limit <= budget.spent:
                _warn(session, budget, timezone)


def add(
    session: Session, subject: Subject, period: BudgetPeriod, timezone: str, dollars: float = 0, tokens: int = 0
) -> SpendRecord:
    """Add to a subject's current row, which is made if need be, and stays locked."""
    key = periods.key(period, session.now, timezone)
    values = {"period": key, "subject": subject.id, "scope": subject.scope, "dollars": dollars, "tokens": tokens}
    [record] = rows.select(session, SpendRecord, _upsert(session.connection.dialect.name), **values)
    return record


def event_key(budget: Budget, what: str) -> str:
    """Names something that happens once to a budget, until it resets or is raised."""
    return f"{what}:{budget.subject}:{budget.unit}:{budget.period}:{budget.resets_at:%Y%m%d}:{budget.limit}"


def _warn(session: Session, budget: Budget, timezone: str) -> None:
    text = (
        f"The budget for {wording.subject(session, budget)} is {WARN_AT:.0%} used: "
        f"{wording.amount(budget.spent, budget.unit)} of {wording.limit(budget)}. "
        f"It resets at {wording.reset_time(budget, timezone)}."
    )
    if alerts.add(session, event_key(budget, "warned"), text, PAGE, [rules.ADMINS]):
        audit.add(session, "budget.warned", None, object_id=budget.subject, detail=budget.rule)
        log.warning("A budget is nearly used up", rule=budget.rule, subject=budget.subject, spent=budget.spent)


def _exception(session: Session, subject: Subject) -> str | None:
    """The key of the first exception that applies to a subject."""
    if not (keys := rules.budget_exceptions(session.policy, subject.scope)):
        return None
    if subject.scope == "channel":
        return subject.id.lower()
    person_id = None if subject.id == rules.TERMINAL else subject.id
    admin = person_id is None or tokens.is_admin(session, person_id)
    return next(
        (key for key in keys if groups.includes(session, [key], person_id, admin=admin, however_old=True)), None
    )


@functools.cache
def _upsert(dialect: str) -> Prepared:
    table = rows.table(SpendRecord)
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(table)
    sums = {unit: table.c[unit] + insert.excluded[unit] for unit in ("dollars", "tokens")}
    return Prepared(insert.on_conflict_do_update(index_elements=table.primary_key, set_=sums).returning(*table.columns))
