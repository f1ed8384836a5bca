"""The tool that tells the time. The system prompt leaves the time out, so that it can be cached."""

from datetime import datetime

from junior.agent.run import AgentRun
from junior.agent.tool import Tool, ToolError, builtin
from junior.settings import Settings
from junior.text import timezones


def timezone_of(run: AgentRun, settings: Settings) -> str:
    return (run.actor.timezone if run.actor else None) or settings.junior_timezone


def tools(settings: Settings) -> list[Tool]:
    @builtin("currentTime", read_only=True)
    async def current_time(run: AgentRun, timezone: str | None = None) -> str:
        """Tell the date and time now, in the person's time zone or in another, such as Europe/Vienna."""
        try:
            zone = timezones.parse(timezone or timezone_of(run, settings))
        except ValueError as error:
            raise ToolError(str(error)) from None
        now = datetime.now(zone)
        return f"{now:%A} {now.isoformat(timespec='seconds')} ({zone.key})"

    return [current_time]
