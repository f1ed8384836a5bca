"""Pauses a Turn whose budget is used up, and resumes it once the budget has reset or been raised."""

import structlog

from junior import sources
from junior.contract import Budget, BudgetFreedInput, InboundMessage, TurnRecord
from junior.policy import rules
from junior.store import alerts
from junior.store.budgets import ledger, subjects, wording
from junior.store.conversations import askers, conversations, mailbox, notices, turns
from junior.store.db import BadRecord, Database, Session, rows
from junior.store.people import people

log = structlog.get_logger(__name__)

NOTICE = "The budget for"
"""How the notice of a held Turn begins."""


def hold(session: Session, turn: TurnRecord, timezone: str) -> TurnRecord:
    """Have a running Turn pause once people are told why, unless its budgets have room again."""
    if not (reached := ledger.reached(session, subjects.of_turn(session, turn), timezone)):
        return turn
    for budget in reached:
        _alert_admins(session, turn, budget, timezone)
    last = max(reached, key=lambda budget: budget.resets_at)
    whose = {"channel": "this channel", "task": "this task"}.get(last.scope) or wording.subject(session, last)
    notice = (
        f"{NOTICE} {whose} is used up: {wording.limit(last)}. It resets at "
        f"{wording.reset_time(last, timezone)}. I will go on then, or sooner if an admin raises it."
    )
    key = ledger.event_key(last, "held")
    if not _was_told(session, turn, key):
        notices.add_once(session, turn, key, notice)
    return rows.update(session, turn, held_at=session.now, outage_since=None)


async def release(database: Database, timezone: str, root_id: str | None = None) -> None:
    """Resume the held Turns whose budgets have room, or only those of one tree."""
    for turn in await database.read(with_room, timezone, root_id):
        try:
            await database.write(_resume, turn)
        except BadRecord as error:  # it holds up no other
            log.error("A held Turn cannot go on", turn_id=turn.turn_id, cause=str(error))


def _was_told(session: Session, turn: TurnRecord, key: str) -> bool:
    """Whether a Turn that is held here has given the same readers that notice.

    The terminal and a child's parent read only their own Turn, so they are told each time.
    """
    if sources.is_terminal(turn.source) or sources.invocation(turn.source):
        return False
    return any(
        other.held_at
        and sources.has_delivery(other.source) == sources.has_delivery(turn.source)
        and notices.was_given(session, other, key)
        for other in turns.unfinished(session, turn.conversation_id)
    )


def with_room(session: Session, timezone: str, root_id: str | None = None) -> list[TurnRecord]:
    held = subjects.of_held(session)
    if held and root_id:
        tree = conversations.tree_ids(session, root_id) if conversations.find(session, root_id) else []
        held = [(turn, payers) for turn, payers in held if turn.conversation_id in tree]
    if not held:
        return []
    reached = ledger.reached(session, {payer for _, payers in held for payer in payers}, timezone)
    used_up = set(map(subjects.of_budget, reached))
    return [turn for turn, payers in held if used_up.isdisjoint(payers)]


def _resume(session: Session, seen: TurnRecord) -> None:
    conversations.lock(session, seen.conversation_id)
    if not ((turn := turns.get(session, seen.turn_id)) and turn.status == "paused" and turn.held_at):
        return
    rows.update(session, turn, held_at=None)
    freed = BudgetFreedInput(type="budget_freed", turn_id=turn.turn_id)
    inbound = InboundMessage(source=turn.source, actor=people.actor(session, turn.actor_id), input=freed)
    mailbox.admit_resume(session, turn.conversation_id, inbound)


def _alert_admins(session: Session, turn: TurnRecord, budget: Budget, timezone: str) -> None:
    text = (
        f"The budget for {wording.subject(session, budget)} is used up: {wording.limit(budget)}. "
        f"Work waits until {wording.reset_time(budget, timezone)}, unless an admin raises it."
    )
    if alerts.add(session, ledger.event_key(budget, "reached"), text, ledger.PAGE, [rules.ADMINS]):
        # Beside a channel's id, a name would tell every admin who is in that channel, which may be private.
        asker_id = None if budget.scope == "channel" else askers.first_person(session, turn)
        ledger.add_to_audit_log(session, "budget.reached", asker_id, budget)
        log.warning("A budget is used up", rule=budget.rule, subject=budget.subject, spent=budget.spent)
