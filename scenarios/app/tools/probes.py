"""The tools of Junior's own tables. With one app, they all share their processes."""

from junior import AgentRun, Pause, tool
from junior.testing import probe


@tool(read_only=True)
def look(run: AgentRun) -> str:
    """Look at the builds."""
    probe.record(run)
    return "Build 7 is green."


@tool
def deploy(run: AgentRun) -> Pause:
    """Start a deploy, which ends later."""
    probe.record(run)
    return Pause("The deploy has started.")


@tool(read_only=True)
async def search(run: AgentRun) -> str:
    """Search, slowly."""
    probe.record(run)
    await probe.hold(run)
    return "Two hits."


@tool
async def charge(run: AgentRun) -> str:
    """Charge the card, slowly."""
    probe.record(run)
    await probe.hold(run)
    return "Charged."


@tool(read_only=True)
def echo(text: str) -> str:
    """Give the text back, and more."""
    return f"{text} and \x00 \ud83d 😀"


@tool(read_only=True)
def double(number: int) -> int:
    """Double a number."""
    return 2 * number


@tool
def ship() -> str:
    """Ship the build."""
    raise RuntimeError("the disk is full")


@tool
def save(run: AgentRun, v: str) -> str:
    """Save a value."""
    probe.record(run)
    return f"Saved {v}."
