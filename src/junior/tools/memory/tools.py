"""The tools by which the agent remembers, searches and forgets."""

from typing import Annotated

from pydantic import Field

from junior import sources
from junior.agent import authority
from junior.agent.prompt import recall
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, builtin
from junior.contract import Id
from junior.store.db import Database, Session
from junior.store.people import memories
from junior.tools.memory import memory

_RESULTS_PER_SCOPE = 20


def tools(database: Database) -> list[Tool]:
    async def is_risky_to_remember(run: AgentRun, text: str, team: bool) -> bool:
        return team or await database.read(_is_unattended, run, background=True)

    async def is_risky_to_forget(run: AgentRun, id: str) -> bool:
        def check(session: Session) -> bool:
            return memories.is_team_memory(session, id) or _is_unattended(session, run)

        return await database.read(check, background=True)

    @builtin("remember", atomic=True, guarded=is_risky_to_remember)
    async def remember(
        run: AgentRun, text: Annotated[str, Field(pattern=r"\S", max_length=500)], team: bool = False
    ) -> Commit:
        """Keep one lasting fact for later Conversations: for this person, or with `team` for everyone."""

        def write(session: Session) -> dict[str, str]:
            caller = authority.require_caller(session, run)
            stored = memory.remember(session, caller, run.conversation_id, "team" if team else "person", text)
            return {"id": stored.memory_id}

        return Commit(write)

    @builtin("searchMemories", read_only=True, atomic=True)
    async def search(run: AgentRun, query: Annotated[str, Field(max_length=500)] = "") -> Commit:
        """Find memories by their words, or with no query list the newest."""

        def read(session: Session) -> str:
            readers = memories.audience(session, authority.caller_for(session, run), run.conversation_id)
            stems, matching = memories.stems(query), bool(query.strip())
            pools = [
                memories.ranked(session, readers, scope, stems, _RESULTS_PER_SCOPE + 1, matching=matching)
                for scope in recall.SCOPES
            ]
            found = [each for pool in pools for each in pool[:_RESULTS_PER_SCOPE]]
            lines = [recall.memories_part(session, found) if found else "None found."]
            if any(pool[_RESULTS_PER_SCOPE:] for pool in pools):
                lines.append("There are more: search with other words.")
            if readers.caller and not readers.is_alone:  # even if nothing is left out, so that it gives nothing away
                lines.append("Others can read this, so anything learned in private is left out.")
            return "\n".join(lines)

        return Commit(read)

    @builtin("forget", atomic=True, guarded=is_risky_to_forget)
    async def forget(run: AgentRun, id: Id) -> Commit:
        """Delete a memory."""
        return Commit(lambda session: memory.forget(session, authority.require_caller(session, run), id))

    return [remember, search, forget]


def _is_unattended(session: Session, run: AgentRun) -> bool:
    """Whether no person began this work. A task's run acts for its creator, but on outside text and unwatched."""
    return not sources.is_from_person(authority.originating_source(session, run))
