"""The day and the month that budgets count now."""

from datetime import datetime, time, timedelta

from junior.contract import BudgetPeriod
from junior.text import timezones

ALL: tuple[BudgetPeriod, ...] = ("day", "month")


def key(period: BudgetPeriod, now: datetime, timezone: str) -> str:
    """Such as 2026-03-02, or 2026-03."""
    return now.astimezone(timezones.parse(timezone)).strftime("%Y-%m-%d" if period == "day" else "%Y-%m")


def end(period: BudgetPeriod, now: datetime, timezone: str) -> datetime:
    zone = timezones.parse(timezone)
    today = now.astimezone(zone).date()
    following = (
        today + timedelta(days=1) if period == "day" else (today.replace(day=1) + timedelta(days=31)).replace(day=1)
    )
    return datetime.combine(following, time(), zone)
