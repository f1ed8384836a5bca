"""Converts between the fields of the task and Watch forms and the API's values."""

import re
from datetime import UTC, datetime

from junior import locations
from junior.contract import EventTask, EventType, OnceSchedule, Resource, Schedule, ScheduledTask, wire
from junior.errors import Invalid
from junior.text import timezones
from junior_api.dashboard.forms import Form

_WEEKDAYS = {"daily": "*", "weekdays": "1-5"}
_AT_A_TIME = re.compile(r"([0-9]{1,2}) ([0-9]{1,2}) \* \* (\*|1-5|[0-6])")


def schedule(form: Form) -> dict[str, str]:
    timezone = form["timezone"].strip()
    if form["repeat"] == "once":
        return {"at": _instant(form["at"], timezone)}
    return {"cron": _cron(form), **({"timezone": timezone} if timezone else {})}


def instructions(form: Form) -> dict[str, object]:
    if not form["instructions"].strip():
        raise Invalid("instructions: say what Junior is to do")
    return {"instructions": form["instructions"]}


def event_filter(form: Form) -> dict[str, object]:
    """Read the resource and its event types. Checked here, since a schema's error would quote its pattern."""
    resource, events = form["resource"].strip(), form["events"].replace(",", " ").split()
    if not _is_valid(Resource, resource):
        raise Invalid("resource: write it like github:acme/shop or sentry:acme/shop, with no spaces")
    if not all(_is_valid(EventType, each) for each in events):
        raise Invalid("events: a type has only letters, digits, dots, dashes and underscores, as issue.created does")
    return {"resource": resource, "events": events}


def days(form: Form) -> int | None:
    if not re.fullmatch("[0-9]{0,9}", typed := form["days"].strip()):
        raise Invalid("days: give a whole number")
    return int(typed) if typed else None


def from_task(task: ScheduledTask | EventTask, timezone: str) -> dict[str, str]:
    """The field values that would create that task, to fill in the edit form."""
    fields = {"instructions": task.instructions, "channel": channel(task)}
    if isinstance(task, EventTask):
        return fields | {"resource": task.resource, "events": ", ".join(task.events or [])}
    return fields | _schedule_fields(task.schedule, timezone)


def channel(task: ScheduledTask | EventTask) -> str:
    place = task.destination
    return locations.url(place) if locations.is_thread(place) else locations.name(place, task.channel_name)


def _is_valid(shape: object, typed: str) -> bool:
    return bool(wire.adapter(shape).validator.isinstance_python(typed))


def _schedule_fields(stored: Schedule, timezone: str) -> dict[str, str]:
    if isinstance(stored, OnceSchedule):
        local = stored.at.astimezone(timezones.parse(timezone)).replace(tzinfo=None)
        return {"repeat": "once", "at": local.isoformat(timespec="minutes"), "timezone": timezone}
    return {"cron": stored.cron, "timezone": stored.timezone or timezone} | _cron_fields(stored.cron)


def _cron_fields(cron: str) -> dict[str, str]:
    if not (simple := _AT_A_TIME.fullmatch(cron)):
        return {"repeat": "cron"}
    minute, hour, days = simple.groups()
    repeat = next((name for name, each in _WEEKDAYS.items() if each == days), "weekly")
    return {"repeat": repeat, "time": f"{hour:0>2}:{minute:0>2}", "weekday": days}


def _cron(form: Form) -> str:
    if form["repeat"] == "cron":
        if not form["cron"].strip():
            raise Invalid("cron: give five fields, such as 0 9 1 * *")
        return form["cron"]
    if not (days := (_WEEKDAYS | {"weekly": form["weekday"]}).get(form["repeat"])):
        raise Invalid("repeat: choose how often it runs")
    if not (time := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", form["time"].strip())):
        raise Invalid("time: give a time of day, such as 09:00")
    return f"{int(time[2])} {int(time[1])} * * {days}"


def _instant(typed: str, timezone: str) -> str:
    try:
        zone = timezones.parse(timezone)
    except ValueError as error:
        raise Invalid(f"timezone: {error}") from None
    try:
        moment = datetime.fromisoformat(typed.strip())
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        raise Invalid("at: give a date and a time, such as 2031-03-02 09:30") from None
