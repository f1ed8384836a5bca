"""Updates each card when its review item changes. The database drives it, so a change shows wherever it was made."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

import structlog

from junior import periodic_jobs
from junior.slack.cards import layout
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import Post
from junior.store.conversations import review_items
from junior.store.db import Database, Session, signals
from junior.store.slack import cards
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_ATTEMPTS = 30


def current_card(session: Session, item_id: str, *, for_approver: bool = False) -> Post | None:
    """The card as it should be now, unless the item is gone. Words that were typed elsewhere stay off Slack."""
    if (item := review_items.find(session, item_id)) is None:
        return None
    [shown] = review_items.to_api(session, [item])
    audience: layout.Audience = (
        "approver" if for_approver else "asker" if cards.is_in_direct_message(session, item) else "thread"
    )
    return layout.card(shown, with_answer=cards.was_answered_in_slack(session, item), audience=audience)


def note_posted(session: Session, item_id: str, card: Post | None, *, for_approver: bool = False) -> None:
    """Mark a new card stale if its item changed while it was being posted. `card` is None if its content is unknown."""
    if (item := cards.lock(session, item_id)) and current_card(session, item_id, for_approver=for_approver) != card:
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
    def settle(session: Session) -> None:
        # This marks as well as clears: a slow update may have landed on top of another process's newer one.
        if item := cards.lock(session, item_id):
            cards.set_stale(session, item, stale=_wanted(session, item_id) != wanted)

    wanted = await database.read(_wanted, item_id)
    try:
        for channel_id, ts, card in wanted:
            await _update(client, item_id, channel_id, ts, card)
    except TransientError as error:
        log.warning("Slack does not answer, so a card waits", item_id=item_id, cause=str(error))
        await asyncio.sleep(error.retry_after)
    else:
        await database.write(settle, background=True)


def _wanted(session: Session, item_id: str) -> list[tuple[str | None, str | None, Post]]:
    """The channel and `ts` of each of an item's cards, with what it should show."""
    in_threads, in_alerts = cards.posts(session, item_id), cards.alert_posts(session, item_id)
    card = current_card(session, item_id)
    for_approver = current_card(session, item_id, for_approver=True) if in_alerts else None
    return [
        *((post.channel_id, post.ts, card) for post in in_threads if card),
        *((post.channel_id, post.ts, for_approver) for post in in_alerts if for_approver),
    ]


async def _update(client: Client, item_id: str, channel_id: str | None, ts: str | None, card: Post) -> None:
    content = {"text": card.text, "blocks": card.blocks, "parse": "none"}
    try:
        await client.ask(Payload, "chat.update", _ATTEMPTS, channel=channel_id, ts=ts, **content)
    except PermanentError as error:
        log.warning("A card was not updated", item_id=item_id, channel_id=channel_id, cause=str(error))
