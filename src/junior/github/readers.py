"""Keeps what Junior has stored about a repository true: its name, its privacy, and who may still work in it."""

import asyncio
from collections.abc import Collection

import structlog

from junior import sources
from junior.automations import departures, events
from junior.automations.tasks import tasks
from junior.automations.watches import watches
from junior.contract import ConversationRecord, GithubLocation, GithubUserRecord, TurnRecord
from junior.github.client import Client, GithubError, Gone, PermanentError, TransientError
from junior.github.repositories import Repository
from junior.policy import rules
from junior.store.automations import watches as stored_watches
from junior.store.conversations import askers, conversations, notices, turn_states, turns
from junior.store.db import Database, Session
from junior.store.github import accounts, issues

log = structlog.get_logger(__name__)

_MAX_PARTICIPANTS = 1_000
_RETRY_PAUSES = 10
_MAX_REFUSALS = 6
_NO_ACCESS = "the person whom it acts for has no linked GitHub account with write access there"
_TURNED_PUBLIC = "its repository has become public"


async def departed(
    repository: Repository, database: Database, root: ConversationRecord, but_for: Collection[str]
) -> list[str]:
    """The participants of a private repository's Conversation who can no longer read the repository."""
    if repository.facts.visibility == "public":
        return []
    person_ids = await database.read(conversations.participants, root, _MAX_PARTICIPANTS, background=True)
    found = await database.read(_accounts, set(person_ids).difference(but_for), background=True)
    return [person_id for person_id, account in found.items() if await repository.access(account) == "none"]


def remove(session: Session, root_id: str, person_ids: Collection[str]) -> None:
    for person_id in person_ids:
        departures.leave_conversation(session, root_id, person_id)


async def confirm(
    client: Client, database: Database, root: ConversationRecord, place: GithubLocation, turn: TurnRecord
) -> None:
    """Ask GitHub before a Run, and wait until it answers. A Turn that may no longer work there is cancelled."""
    refusals = 0
    while True:
        try:
            return await _confirm(client, database, root, place, turn)
        except Gone as error:
            return await database.write(_stop, turn, place, str(error), background=True)
        except GithubError as error:
            log.warning("GitHub does not confirm an issue, so a Turn waits", cause=str(error))
            if (refusals := refusals + isinstance(error, PermanentError)) >= _MAX_REFUSALS:
                return await database.write(_cancel, turn, str(error), (), background=True)
            asked = error.retry_after if isinstance(error, TransientError) else 0
            await asyncio.sleep(max(asked, _RETRY_PAUSES * client.retry_seconds))


async def _confirm(
    client: Client, database: Database, root: ConversationRecord, place: GithubLocation, turn: TurnRecord
) -> None:
    root_id = root.conversation_id
    repository = await Repository.open(client, place.repository, issues.repository_id(place))
    is_known, writers = await database.read(
        lambda session: (issues.find(session, root_id), _writers(session, turn)), background=True
    )
    from_fork = not is_known and repository.is_from_fork(await repository.issue(place.number))
    refused = [person_id for person_id, account in writers.items() if await repository.access(account) != "write"]
    gone = await departed(repository, database, root, writers.keys() - refused)

    def record(session: Session) -> None:
        if refused:
            _pause_task(session, turn, place, _NO_ACCESS)  # while its Destination still has that name
        issues.note(session, root_id, place, from_fork=from_fork)
        issues.follow_repository(session, repository.location(place.number), repository.facts.visibility)
        remove(session, root_id, gone)
        if refused:
            _cancel(session, turn, _NO_ACCESS, refused)
        elif repository.facts.visibility == "public" and root.visibility != "public":
            _cancel(session, turn, _TURNED_PUBLIC, None)  # strangers could wake it, and it has all the team's tools

    await database.write(record, background=True)


def _writers(session: Session, turn: TurnRecord) -> dict[str, GithubUserRecord | None]:
    """The people who need write access for this Turn. A dispatch's sender is an admin, and needs none."""
    posts = sources.has_delivery(turn.source) and not sources.dispatch_id(turn.source)
    return _accounts(session, set(askers.of_turn(session, turn)) - {rules.TERMINAL} if posts else ())


def _accounts(session: Session, person_ids: Collection[str]) -> dict[str, GithubUserRecord | None]:
    linked = accounts.of_people(session, person_ids)
    return {each: linked.get(each) for each in person_ids}


def _stop(session: Session, turn: TurnRecord, place: GithubLocation, cause: str) -> None:
    _pause_task(session, turn, place, cause)
    _cancel(session, turn, cause, None)


def _pause_task(session: Session, turn: TurnRecord, place: GithubLocation, cause: str) -> None:
    if task_id := sources.task_id(turn.source):
        tasks.pause_for_lost_destination(session, task_id, place, cause)


def _cancel(session: Session, turn: TurnRecord, cause: str, creator_ids: Collection[str] | None) -> None:
    """Cancel the Turn, and end those people's Watches in its Conversation or, with None, all of them."""
    conversations.lock(session, turn.conversation_id)
    if turn.turn_id in [each.turn_id for each in turns.unfinished(session, turn.conversation_id)]:
        notices.add_once(session, turn, "github-refused", f"This Turn was cancelled: {cause}.")
    running = turns.running(session, turn.conversation_id)
    if running and running.turn_id == turn.turn_id:
        turn_states.cancel(session, running, withdraw_steers=False)
    for watch in stored_watches.with_expired(session, turn.conversation_id):
        if creator_ids is None or watch.creator_id in creator_ids:
            watches.remove(session, watch, None, cause=cause)
    if running and running.turn_id == turn.turn_id and creator_ids:
        events.wake_again(session, running)  # it was also for other people's Watches
