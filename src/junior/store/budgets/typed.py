"""Reads a budget's subject, and a raise, as an admin types them in the terminal or on a page."""

import re

from junior.contract import RaiseBudget
from junior.contract.base import storable
from junior.errors import Invalid
from junior.policy import rules
from junior.store.budgets import subjects
from junior.store.budgets.subjects import Subject
from junior.store.db import Session, rows
from junior.store.people import people
from junior.store.tables import ConversationRow

_MEASURE = re.compile(r"(dollars|tokens)-per-(day|month)")
_AMOUNT = re.compile(r"\$?((?:[0-9]{1,15}|[0-9]{1,3}(?:[,_][0-9]{3}){1,4})(?:\.[0-9]+)?|\.[0-9]+)")
"""A comma only parts thousands, so that 2,50 is not read as 250."""


def subject(session: Session, text: str) -> Subject:
    """Raises `Invalid`."""
    text = storable(text.strip())
    named = {"total": subjects.TOTAL, rules.TERMINAL: subjects.TERMINAL}.get(text.lower())
    if person := people.find(session, text):
        named = Subject("person", person.person_id)
    by_id = [Subject("person", text), Subject("task", text), Subject("channel", text.removeprefix("#").upper())]
    if found := named or next((each for each in by_id if subjects.exists(session, each)), None):
        return found
    has_name = (ConversationRow.visibility == "public") & (ConversationRow.channel_name == text.lower().lstrip("#"))
    newest = [ConversationRow.last_activity_at.desc()]  # a name can pass from one channel to another
    for channel_id in filter(
        None, rows.scalars(session, ConversationRow.channel_id, has_name, order_by=newest, limit=1)
    ):
        return Subject("channel", channel_id)
    raise Invalid(
        f"Junior has met no {text!r}. Give an email address, a public channel's #name, the id of a channel or of a "
        "task, total or terminal"
    )


def raise_request(whose: Subject, measure: str, limit: str) -> RaiseBudget:
    """Raises `Invalid`."""
    if not (kind := _MEASURE.fullmatch(measure.strip().lower())):
        raise Invalid("budget: expected dollars-per-day, dollars-per-month, tokens-per-day or tokens-per-month")
    if not (amount := _AMOUNT.fullmatch(limit.strip())):
        raise Invalid("limit: expected a number, such as 80, 12.50 or 5,000,000")
    fields = {"scope": whose.scope, "subject": whose.id, "unit": kind[1], "period": kind[2]}
    return RaiseBudget.model_validate(fields | {"limit": float(amount[1].replace(",", ""))})
