"""The tool that moves the rest of a Turn to `AI_ADVISOR_MODEL`."""

from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, builtin
from junior.store.conversations import turns
from junior.store.db import Session, rows


def tools() -> list[Tool]:
    return [hand_off]


@builtin("handOff", atomic=True, guarded=False)
async def hand_off(run: AgentRun) -> Commit:
    """Let a stronger model do the rest of this Turn, with your history. Use it when the work is beyond you."""

    def move(session: Session) -> str:
        if turn := turns.get(session, run.turn_id):
            rows.update(session, turn, on_advisor=True)
        return "You are now the stronger model. Go on with the work."

    return Commit(move)
