"""Updates each card when its review item changes. The database drives it, so a change shows wherever it was made."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

import structlog

from junior import periodic_jobs
from junior.contract import SlackPostRecord
from junior.slack.cards import layout
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import Post
from junior.store.conversations import review_items
from junior.store.db import Database, Session, signals
from junior.store.slack import cards
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_ATTEMPTS = 30


def current_card(session: Session, item_id: str) -> Post | None:
    """The card as it should be now, unless the item is gone. Words that were typed elsewhere stay off Slack."""
    if (item := review_items.find(session, item_id)) is None:
        return None
    [shown] = review_items.to_api(session, [item])
    return layout.card(shown, with_answer=cards.was_answered_in_slack(session, item))


def note_posted(session: Session, item_id: str, card: Post | None) -> None:
    """Mark a new card stale if its item changed while it was being posted. `card` is None if its content is unknown."""
    if (item := cards.lock(session, item_id)) and current_card(session, item_id) != card:
        cards.set_stale(session, item, stale=True)


@contextlib.asynccontextmanager
async def running(client: Client, database: Database) -> AsyncIterator[None]:
    """Update stale cards in the background. Any number of processes may do so."""
    items = periodic_jobs.KeyedTasks()

    async def sweep() -> None:
        for item_id in await database.read(cards.stale_item_ids):
            items.start(item_id, functools.partial(_refresh, client, database, item_id))

    async with contextlib.aclosing(items), periodic_jobs.sweeping(database, sweep, signals.REVIEW_ITEM_CHANGED):
        yield


async def _refresh(client: Client, database: Database, item_id: str) -> None:
    def read_state(session: Session) -> tuple[Post | None, list[SlackPostRecord]]:
        return current_card(session, item_id), cards.posts(session, item_id)

    def settle(session: Session) -> None:
        # This marks as well as clears: a slow update may have landed on top of another process's newer one.
        if item := cards.lock(session, item_id):
            cards.set_stale(session, item, stale=read_state(session) != (card, posts))

    card, posts = await database.read(read_state)
    try:
        if card:
            for post in posts:
                await _update(client, post, card)
    except TransientError as error:
        log.warning("Slack does not answer, so a card waits", item_id=item_id, cause=str(error))
        await asyncio.sleep(error.retry_after)
    else:
        await database.write(settle, background=True)


async def _update(client: Client, post: SlackPostRecord, card: Post) -> None:
    content = {"text": card.text, "blocks": card.blocks, "parse": "none"}
    try:
        await client.ask(Payload, "chat.update", _ATTEMPTS, channel=post.channel_id, ts=post.ts, **content)
    except PermanentError as error:
        log.warning("A card was not updated", message_id=post.message_id, cause=str(error))
