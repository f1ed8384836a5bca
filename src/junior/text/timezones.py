"""Time zones, by their IANA names in any letter case."""

import functools
import zoneinfo


def parse(name: str) -> zoneinfo.ZoneInfo:
    """The time zone of that name. Raises `ValueError`."""
    if name != "UTC" and name.strip().lower() not in _by_lowercase():
        raise ValueError(f"{name!r} is no time zone that Junior knows: use an IANA name, such as Europe/Vienna")
    return zoneinfo.ZoneInfo(name if name == "UTC" else _by_lowercase()[name.strip().lower()])


@functools.cache
def names() -> list[str]:
    return sorted(_by_lowercase().values())


@functools.cache
def _by_lowercase() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}
