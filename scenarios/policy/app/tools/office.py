"""Tools for the policy to rule on. Each notes that it ran."""

from junior import AgentRun, tool
from junior.testing import probe


@tool(read_only=True)
def roster(run: AgentRun) -> str:
    """Say who is on call."""
    probe.record(run)
    return "Kim is on call."


@tool(read_only=True)
def ledger(run: AgentRun) -> str:
    """Read the ledger."""
    probe.record(run)
    return "It balances."


@tool(read_only=True)
def till(run: AgentRun) -> str:
    """Count the till."""
    probe.record(run)
    return "It holds $40."


@tool(read_only=True)
def peek(run: AgentRun) -> str:
    """Read the inbox."""
    probe.record(run)
    return "Two letters."


@tool
def tag(run: AgentRun) -> str:
    """Tag the build."""
    probe.record(run)
    return "Tagged."


@tool
def save(run: AgentRun) -> str:
    """Save the draft."""
    probe.record(run)
    return "Saved."


@tool
def wipe(run: AgentRun) -> str:
    """Wipe the disk."""
    probe.record(run)
    return "Wiped."


@tool
def pay(run: AgentRun) -> str:
    """Pay the invoice."""
    probe.record(run)
    return "Paid."


@tool
def publish(run: AgentRun) -> str:
    """Publish the post."""
    probe.record(run)
    return "Published."
