"""The tool by which a wake that has nothing to report ends with no reply."""

from junior import sources
from junior.agent.prompt import input_parts
from junior.agent.run import AgentRun
from junior.agent.tool import STAY_SILENT, Commit, Tool, ToolError, builtin
from junior.contract import MessageRecord, UserInput
from junior.store.conversations import messages, steps, turns
from junior.store.db import Session


def tools() -> list[Tool]:
    return [stay_silent]


@builtin(STAY_SILENT, read_only=True, atomic=True)
async def stay_silent(run: AgentRun) -> Commit:
    """End this Turn with no reply. Use it when a <task> has nothing worth reporting, and write no text with it."""

    def check(session: Session) -> str:
        unanswered = [
            each
            for each in messages.of_turn(session, run.turn_id)
            if not each.replied_at
            and each.source
            and (sources.is_from_person(each.source) or sources.invocation(each.source))
        ]
        if unanswered and not _was_answered_while_held(session, run, unanswered[-1]):
            raise ToolError("Someone waits for an answer, so give one.")
        if unanswered:
            messages.mark_replied(session, run.turn_id)
        return "The Turn ends with no reply."

    return Commit(check)


def _was_answered_while_held(session: Session, run: AgentRun, asked: MessageRecord) -> bool:
    """Whether a Turn that a budget freed before this one has since replied to the same person, in the same place."""
    payloads = (step.payload for step in steps.of_turn(session, run.conversation_id, run.turn_id))
    parts = (part for each in payloads if isinstance(each, UserInput) for part in each.parts)
    if sources.invocation(run.source) or not any(map(input_parts.is_budget_freed, parts)):
        return False
    return any(
        turn.actor_id == asked.actor_id and sources.has_delivery(turn.source) == sources.has_delivery(run.source)
        for turn in turns.with_ids(session, messages.turns_replying_after(session, asked))
    )
