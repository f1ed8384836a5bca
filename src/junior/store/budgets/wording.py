"""Budgets in words, for the people whom they stop and for admins."""

from junior.contract import Budget, BudgetUnit
from junior.policy import rules
from junior.store.db import Session, rows
from junior.store.people import people
from junior.store.tables import ConversationRow
from junior.text import timezones


def amount(value: float, unit: BudgetUnit) -> str:
    return figure(value, unit) + (" tokens" if unit == "tokens" else "")


def figure(value: float, unit: BudgetUnit) -> str:
    if unit == "tokens":
        return f"{value:,.0f}"
    return f"${value:,.2f}" if value >= 0.01 or not value else f"${max(value, 1e-6):.6f}".rstrip("0")


def limit(budget: Budget) -> str:
    raised = ", which an admin has raised" if budget.raised else ""
    return f"{amount(budget.limit, budget.unit)} a {budget.period} ({budget.rule}{raised})"


def measure(budget: Budget) -> str:
    return f"{budget.unit}-per-{budget.period}"


def reset_time(budget: Budget, timezone: str) -> str:
    return f"{budget.resets_at.astimezone(timezones.parse(timezone)):%Y-%m-%d %H:%M} {timezone}"


def subject(session: Session, budget: Budget) -> str:
    """Whose budget it is. Admins read this, so it has no private channel's name and no task's instructions."""
    match budget.scope:
        case "total":
            return "the whole installation"
        case "person":
            actor = people.actor(session, budget.subject)
            return people.name(actor) if actor else f"the {rules.TERMINAL}"
        case "channel":
            is_named = (ConversationRow.visibility == "public") & ConversationRow.channel_name.is_not(None)
            here = ConversationRow.channel_id == budget.subject
            names = rows.scalars(session, ConversationRow.channel_name, here, is_named, limit=1)
            return f"#{names[0]}" if names else f"the channel {budget.subject}"
        case "task":
            return f"the task {budget.subject}"
