"""The tool that tells the time, which the system prompt cannot do and stay the same."""

from datetime import datetime
from zoneinfo import ZoneInfo

from junior.agent.tools import tool


@tool(name="currentTime", read_only=True)
async def current_time(timezone: str = "UTC") -> str:
    """Tell the date and time now, in an IANA time zone such as Europe/Vienna."""
    now = datetime.now(ZoneInfo(timezone))
    return f"{now:%A} {now.isoformat(timespec='seconds')}"
