"""When a schedule falls due."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from junior.contract import CronSchedule, OnceSchedule, Schedule
from junior.errors import Invalid
from junior.text import timezones

MAX_DELAY = timedelta(hours=24)
"""A run that is later than this is skipped."""


def validate(schedule: Schedule, timezone: str, now: datetime) -> Schedule:
    """The schedule as it is stored, with its time zone spelled out. Raises `Invalid`."""
    if isinstance(schedule, OnceSchedule):
        if schedule.at <= now:
            raise Invalid(f"at: that time is in the past; it is now {now:%Y-%m-%dT%H:%M:%SZ}")
        return schedule
    fields = schedule.cron.split()
    if len(fields) == 6:
        raise Invalid("cron: a task runs at most once a minute, so give five fields and none for seconds")
    try:
        complete = CronSchedule(cron=" ".join(fields), timezone=timezones.parse(schedule.timezone or timezone).key)
    except ValueError as error:
        raise Invalid(f"timezone: {error}") from None
    try:
        first = next_run(complete, now)
    except (CronSimError, ValueError) as error:
        raise Invalid(f"cron: {error}. Its fields are minute, hour, day, month and weekday") from None
    if first is None:
        raise Invalid("cron: that time never comes")
    return complete


def next_run(schedule: Schedule, instant: datetime) -> datetime | None:
    return next(_times_after(schedule, instant), None)


def describe(schedule: CronSchedule) -> str:
    return f"{CronSim(schedule.cron, datetime.now(UTC)).explain()} ({schedule.timezone})"


def newest_due(schedule: Schedule, first_due: datetime, now: datetime) -> datetime | None:
    """The latest run that has fallen due since `first_due`, unless it is more than `MAX_DELAY` late."""
    start = max(first_due, now - MAX_DELAY)
    later = itertools.takewhile(lambda due: due <= now, _times_after(schedule, start - timedelta.resolution))
    return max([*later, *([first_due] if first_due == start else [])], default=None)


def _times_after(schedule: Schedule, instant: datetime) -> Iterator[datetime]:
    if isinstance(schedule, OnceSchedule):
        times: Iterator[datetime] = iter([schedule.at])
    else:
        local = instant.astimezone(timezones.parse(schedule.timezone or "UTC"))
        times = (due.astimezone(UTC) for due in CronSim(schedule.cron, local))
    # When clocks go back and an hour repeats, cron may offer a time that has already passed.
    return (due for due in times if due > instant)
