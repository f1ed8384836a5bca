"""The posts that are the cards of review items, and which of them are out of date."""

import sqlalchemy as sa

from junior import sources
from junior.contract import MessageRecord, ReviewItemRecord, SlackAlertPostRecord, SlackPostRecord
from junior.store.conversations import conversations, review_items
from junior.store.db import Session, rows
from junior.store.tables import AlertRow, MessageRow, ReviewItemRow, SlackAlertPostRow, SlackPostRow


def stale_item_ids(session: Session) -> list[str]:
    """The ids of items that have changed since their cards, if they have any, were drawn. The newest come first."""
    is_stale, newest_first = ReviewItemRow.changed_at.is_not(None), [ReviewItemRow.changed_at.desc()]
    return rows.scalars(session, ReviewItemRow.item_id, is_stale, order_by=newest_first, limit=100)


def posts(session: Session, item_id: str) -> list[SlackPostRecord]:
    is_card = SlackPostRow.message_id.in_(sa.select(MessageRow.message_id).where(MessageRow.review_item_id == item_id))
    is_posted = SlackPostRow.ts.is_not(None)
    return rows.where(session, SlackPostRecord, is_card, is_posted, order_by=[SlackPostRow.message_id])


def alert_posts(session: Session, item_id: str) -> list[SlackAlertPostRecord]:
    """The cards that an item's approvers were sent."""
    keys = sa.select(AlertRow.key).where(AlertRow.item_id == item_id, AlertRow.with_card.is_(True))
    is_posted = SlackAlertPostRow.key.in_(keys) & SlackAlertPostRow.ts.is_not(None)
    return rows.where(session, SlackAlertPostRecord, is_posted, order_by=[SlackAlertPostRow.user_id])


def is_alert(session: Session, channel_id: str, item_id: str) -> bool:
    return any(post.channel_id == channel_id for post in alert_posts(session, item_id))


def is_in_direct_message(session: Session, item: ReviewItemRecord) -> bool:
    channel_id = conversations.root(session, conversations.get(session, item.conversation_id)).channel_id
    return (channel_id or "").startswith("D")


def lock(session: Session, item_id: str) -> ReviewItemRecord | None:
    """Lock a review item, or return None if it is gone, since a card outlives its item."""
    try:
        return review_items.lock(session, item_id)
    except conversations.NotFound:
        return None


def set_stale(session: Session, item: ReviewItemRecord, *, stale: bool) -> None:
    rows.update(session, item, changed_at=session.now if stale else None)


def was_answered_in_slack(session: Session, item: ReviewItemRecord) -> bool:
    if item.status != "answered":
        return False
    at_closing = (MessageRow.conversation_id == item.conversation_id) & (MessageRow.created_at == item.closed_at)
    return any(
        message.change
        and message.change.item_id == item.item_id
        and message.source
        and sources.message_ts(message.source)
        for message in rows.where(session, MessageRecord, at_closing)
    )
