"""The tools by which people make and manage a Conversation's Watches in plain words."""

from junior import locations
from junior.agent import authority
from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, builtin
from junior.automations.destinations import ResolveDestination
from junior.automations.watches import watches
from junior.contract import ChangeWatch, CreateWatch, Id, WatchRecord, wire
from junior.store.automations import watches as stored_watches
from junior.store.conversations import askers, turns
from junior.store.db import Database, Session


def tools(database: Database, resolve: ResolveDestination) -> list[Tool]:
    async def require_watcher(run: AgentRun) -> str | None:
        """The Actor's person id. They must be allowed to post where the Watch will."""
        caller = await database.read(authority.require_caller, run)
        if run.location:
            await resolve(caller, locations.as_destination(run.location))
        return caller.person_id

    @builtin("createWatch", atomic=True)
    async def create_watch(
        run: AgentRun, resource: str, instructions: str, events: list[str] | None = None, days: int | None = None
    ) -> Commit:
        """Wake this Conversation at each Event of a resource, for 14 days or up to 30.

        A resource is such as github:OWNER/REPO, github:OWNER/REPO#42 or sentry:ORG/PROJECT. `events` narrows it to
        types such as pull_request.merged or issue.created, or to whole families such as check_run.
        """
        asked = CreateWatch(resource=resource, instructions=instructions, events=events, days=days)
        creator_id = await require_watcher(run)
        return Commit(lambda session: _json(session, watches.create(session, run.conversation_id, creator_id, asked)))

    @builtin("changeWatch", atomic=True)
    async def change_watch(
        run: AgentRun, id: Id, instructions: str | None = None, events: list[str] | None = None, days: int | None = None
    ) -> Commit:
        """Change a Watch of this Conversation. `days` counts from now."""
        asked = ChangeWatch(instructions=instructions, events=events, days=days)
        editor_id = await require_watcher(run)

        def change(session: Session) -> str:
            watch = watches.get(session, run.conversation_id, id)
            return _json(session, watches.change(session, watch, editor_id, asked))

        return Commit(change)

    @builtin("deleteWatch", atomic=True)
    async def delete_watch(run: AgentRun, id: Id) -> Commit:
        """End a Watch of this Conversation."""

        def delete(session: Session) -> None:
            turn = turns.get(session, run.turn_id)
            actor_id = askers.first_person(session, turn) if turn else None
            watches.delete(session, run.conversation_id, id, actor_id, by_turn_id=run.turn_id)

        return Commit(delete)

    @builtin("listWatches", read_only=True, atomic=True)
    async def list_watches(run: AgentRun) -> Commit:
        """List this Conversation's Watches."""

        def show(session: Session) -> str:
            found = stored_watches.of_conversation(session, run.conversation_id)
            return "\n".join(_json(session, watch) for watch in found) or "None."

        return Commit(show)

    return [create_watch, change_watch, delete_watch, list_watches]


def _json(session: Session, watch: WatchRecord) -> str:
    return wire.dumps(watches.views(session, [watch])[0])
