"""The tool by which a wake that has nothing to report ends with no reply."""

from junior import sources
from junior.agent.run import AgentRun
from junior.agent.tool import STAY_SILENT, Commit, Tool, ToolError, builtin
from junior.store.conversations import messages
from junior.store.db import Session


def tools() -> list[Tool]:
    return [stay_silent]


@builtin(STAY_SILENT, read_only=True, atomic=True)
async def stay_silent(run: AgentRun) -> Commit:
    """End this Turn with no reply. Use it when a <task> has nothing worth reporting, and write no text with it."""

    def check(session: Session) -> str:
        unanswered = [each.source for each in messages.of_turn(session, run.turn_id) if not each.replied_at]
        if any(source and (sources.is_from_person(source) or sources.invocation(source)) for source in unanswered):
            raise ToolError("Someone waits for an answer, so give one.")
        return "The Turn ends with no reply."

    return Commit(check)
