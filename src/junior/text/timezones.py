"""Time zones, by their IANA names in any letter case."""

import functools
import zoneinfo


def parse(name: str) -> zoneinfo.ZoneInfo:
    """Raises `ValueError`."""
    if name != "UTC" and name.strip().lower() not in _names():
        raise ValueError(f"{name!r} is no time zone that Junior knows: use an IANA name, such as Europe/Vienna")
    return zoneinfo.ZoneInfo(name if name == "UTC" else _names()[name.strip().lower()])


@functools.cache
def names() -> list[str]:
    return sorted(_names().values())


@functools.cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}
