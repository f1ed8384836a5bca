"""Delivery to GitHub: each Message is posted once, whatever is interrupted, and says only what its readers may see."""

import asyncio

from junior import sources
from junior.agent.run import Delivery, Undeliverable
from junior.contract import AssistantMessage, GithubLocation, MessageRecord, Source, Visibility
from junior.github import client, markers
from junior.github.client import GithubError, Gone, TransientError
from junior.github.outbound import comments, posting
from junior.github.repositories import Repository
from junior.security import secrets
from junior.settings import Settings
from junior.store.conversations import conversations, leases, review_items, turns
from junior.store.conversations.leases import Lease
from junior.store.db import Database, Session, rows
from junior.store.github import issues

WAITS_FOR_APPROVAL = "I am waiting for a person's approval, which is asked for on the review desk of my dashboard."
WAITS_FOR_SIGN_IN = "I am waiting for the person who asked to connect an account, under Settings in my dashboard."
FAILED = "Sorry, I could not finish this. The Conversation in my dashboard says why."
HAS_NOTICE = "There is a notice about this work in its Conversation, in my dashboard."
TURNED_PUBLIC = "The repository has become public, and this Conversation is private"

_ATTEMPTS = 30


def for_run(source: Source, location: GithubLocation, database: Database, settings: Settings, lease: Lease) -> Delivery:
    """The Delivery for an issue or a pull request. A reply to a review comment goes to its thread."""

    async def send(message: AssistantMessage) -> None:
        github = client.require(settings)
        repository = await Repository.open(github, location.repository, issues.repository_id(location))
        text = await database.read(_text, lease.conversation_id, message, repository.facts.visibility, background=True)
        spot = posting.Spot(repository, location.number, sources.review_thread_id(source))
        for part, comment in enumerate(await asyncio.to_thread(comments.of_reply, secrets.redact(text))):
            marker = markers.for_part(message.message_id, part)
            await posting.post_once(spot, comment, marker, message.created_at, extend_lease)

    async def extend_lease() -> None:
        await leases.extend(database, lease, settings.junior_lease_seconds)

    async def deliver(message: AssistantMessage) -> None:
        failures = 0
        while True:
            try:
                return await send(message)
            except GithubError as error:
                if not isinstance(error, TransientError) or (failures := failures + (not error.is_limit)) >= _ATTEMPTS:
                    raise Undeliverable(str(error), permanent=isinstance(error, Gone)) from None
                await asyncio.sleep(max(error.retry_after, failures * settings.junior_retry_seconds))

    return deliver


def _text(session: Session, conversation_id: str, message: AssistantMessage, visibility: Visibility) -> str:
    """What a comment says for a Message. Raises `Undeliverable`."""
    if visibility == "public" and conversations.get(session, conversation_id).visibility != "public":
        raise Undeliverable(TURNED_PUBLIC, permanent=True)
    if message.sign_in_id:
        return WAITS_FOR_SIGN_IN
    if message.review_item_id:
        item = review_items.find(session, message.review_item_id)
        if item is None or item.approval or item.server_request or item.elicitation:
            return WAITS_FOR_APPROVAL
        return f"{message.text}\n\nIt is on the review desk of my dashboard."
    if message.files:
        return f"{message.text}\n\nGitHub takes no files from me, so it is in this Conversation in my dashboard."
    stored = rows.get(session, MessageRecord, message.message_id)
    if visibility == "public" and not (stored and stored.role == "assistant"):  # it may name a rule, a sum or a person
        turn = turns.get(session, stored.turn_id) if stored and stored.turn_id else None
        return FAILED if turn and turn.error else HAS_NOTICE
    return message.text
