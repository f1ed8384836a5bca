"""Keeps what Junior has stored about a repository true: its name, its privacy, and who may still read it."""

import asyncio
from collections.abc import Collection

import structlog

from junior import sources
from junior.automations import departures
from junior.automations.tasks import tasks
from junior.contract import ConversationRecord, GithubLocation, GithubUserRecord, TurnRecord
from junior.github.client import Client, PermanentError, TransientError
from junior.github.repositories import Repository
from junior.store.conversations import conversations, turn_states, turns
from junior.store.db import Database, Session
from junior.store.github import accounts, issues

log = structlog.get_logger(__name__)

_MAX_PARTICIPANTS = 1_000
_RETRY_PAUSES = 10
_NO_ACCESS = "the person whom it acts for has no linked GitHub account with write access there"


async def departed(
    repository: Repository, database: Database, root: ConversationRecord, but_for: str | None
) -> list[str]:
    """The participants of a private repository's Conversation who can no longer read the repository."""

    def participants(session: Session) -> dict[str, GithubUserRecord | None]:
        person_ids = conversations.participants(session, root, _MAX_PARTICIPANTS)
        linked = accounts.of_people(session, person_ids)
        return {each: linked.get(each) for each in person_ids if each != but_for}

    found = await database.read(participants, background=True) if repository.facts.visibility == "private" else {}
    return [person_id for person_id, account in found.items() if await repository.access(account) == "none"]


def remove(session: Session, root_id: str, person_ids: Collection[str]) -> None:
    for person_id in person_ids:
        departures.leave_conversation(session, root_id, person_id)


async def confirm(
    client: Client, database: Database, root: ConversationRecord, place: GithubLocation, turn: TurnRecord
) -> None:
    """Ask GitHub before a Run, and wait until it answers. The Turn is cancelled if its Actor may no longer write."""
    while True:
        try:
            await _confirm(client, database, root, place, turn)
        except TransientError as error:
            log.warning("GitHub does not answer, so a Turn waits", cause=str(error))
            await asyncio.sleep(max(error.retry_after, _RETRY_PAUSES * client.retry_seconds))
        except PermanentError as error:
            log.warning("A Conversation's issue cannot be read, so its Delivery will fail", cause=str(error))
            return
        else:
            return


async def _confirm(
    client: Client, database: Database, root: ConversationRecord, place: GithubLocation, turn: TurnRecord
) -> None:
    root_id = root.conversation_id
    repository = await Repository.open(client, place.repository, issues.repository_id(place))
    known, account = await database.read(
        lambda session: (issues.find(session, root_id), accounts.of_person(session, turn.actor_id)), background=True
    )
    from_fork = known.from_fork if known else repository.is_from_fork(await repository.issue(place.number))
    posts = turn.actor_id is not None and sources.has_delivery(turn.source)
    may_go_on = not posts or await repository.access(account) == "write"
    gone = await departed(repository, database, root, turn.actor_id if posts and may_go_on else None)

    def record(session: Session) -> None:
        issues.note(session, root_id, place, from_fork=from_fork)
        if not may_go_on and (task_id := sources.task_id(turn.source)):
            tasks.pause_for_lost_destination(session, task_id, place, _NO_ACCESS)
        issues.follow_repository(session, repository.location(place.number), repository.facts.visibility)
        remove(session, root_id, gone)
        conversations.lock(session, turn.conversation_id)
        if not may_go_on and (running := turns.running(session, turn.conversation_id)):
            turn_states.cancel(session, running)

    await database.write(record, background=True)
