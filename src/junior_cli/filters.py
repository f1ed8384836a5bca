"""Parses the flags that filter a report into the API's own query."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from junior import settings
from junior.contract import wire
from junior.contract.base import Contract
from junior.errors import SetupError

C = TypeVar("C", bound=Contract)

_FLAG_OF_FIELD = {"q": "search", "conversationId": "conversation"}


def parse(shape: type[C], flags: Mapping[str, str | None]) -> C:
    """`flags` is keyed by the query's fields. A time without an offset is in `zone`."""
    values = {name: value for name, value in flags.items() if value is not None}
    times = {name: _time(name, values[name]) for name in ("since", "until") if name in values}
    try:
        return wire.parse(shape, values | times)
    except ValidationError as error:
        causes = (cause.partition(":") for cause in wire.explain(error).split("; "))
        raise SetupError("; ".join(f"--{_FLAG_OF_FIELD.get(name, name)}:{text}" for name, _, text in causes)) from None


def zone() -> ZoneInfo:
    return ZoneInfo(settings.load().junior_timezone)


def _time(flag: str, text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SetupError(f"--{flag}: expected a date or a time, such as 2026-03-02 or 2026-03-02T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=zone())
