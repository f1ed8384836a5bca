"""Which of Slack's threads and messages the database knows, for comparing with Slack's history."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from junior import locations
from junior.contract import ConversationRecord
from junior.store.db import Session, rows
from junior.store.edits import quotes
from junior.store.retention import expiry
from junior.store.tables import AuditRow, ConversationRow, IdempotencyKeyRow, MessageRow, SlackPostRow

_OF_A_THREAD = ConversationRow.conversation_id.startswith("slack:")
_INPUT, _OVERHEARD = "slack:", "slack-overheard:"


@dataclass(frozen=True)
class KnownMessages:
    """The messages of one thread that the database knows, each by its `ts`."""

    taken: frozenset[str]
    """Other people's messages that were taken in, even if they have since been deleted or purged."""
    stored: frozenset[str]
    """The messages whose text the database holds: as Messages, as Junior's own posts, or as context in Steps."""
    erased_at: datetime | None
    """When the thread's Conversation was erased. One that only expired is not counted."""


def known_messages(
    session: Session, conversation: ConversationRecord | None, channel_id: str, thread_ts: str
) -> KnownMessages:
    posts = (
        sa.select(SlackPostRow.ts)
        .join(MessageRow, MessageRow.message_id == SlackPostRow.message_id)
        .where(SlackPostRow.channel_id == channel_id, SlackPostRow.thread_ts == thread_ts, SlackPostRow.ts.is_not(None))
    )
    stored = set(filter(None, session.connection.scalars(posts)))
    if not conversation:
        return KnownMessages(frozenset(), frozenset(stored), None)
    keys = (
        sa.select(IdempotencyKeyRow.key, MessageRow.message_id)
        .outerjoin(MessageRow, MessageRow.message_id == IdempotencyKeyRow.message_id)
        .where(IdempotencyKeyRow.conversation_id == conversation.conversation_id)
        .where(sa.or_(IdempotencyKeyRow.key.startswith(_INPUT), IdempotencyKeyRow.key.startswith(_OVERHEARD)))
    )
    taken = [(key.partition(":")[2], message_id) for key, message_id in session.connection.execute(keys)]
    stored.update(ts for ts, message_id in taken if message_id)
    stored.update(quote.subject for quote in quotes.of_inputs(session, conversation.conversation_id))
    return KnownMessages(frozenset(ts for ts, _ in taken), frozenset(stored), _erased_at(session, conversation))


def last_inputs(session: Session, conversation_id: str, count: int) -> list[str]:
    """The `ts` of a thread's newest inputs."""
    key, here = IdempotencyKeyRow.key, IdempotencyKeyRow.conversation_id == conversation_id
    keys = rows.scalars(session, key, here, key.startswith(_INPUT), order_by=[key.desc()], limit=count)
    return [each.removeprefix(_INPUT) for each in keys]


def is_taken(session: Session, channel_id: str, ts: str) -> bool:
    """Whether one of a channel's Conversations has taken that message in."""
    here = sa.select(ConversationRow.conversation_id).where(ConversationRow.channel_id == channel_id)
    keys = [f"{_INPUT}{ts}", f"{_OVERHEARD}{ts}"]
    return rows.exists(session, IdempotencyKeyRow.conversation_id.in_(here), IdempotencyKeyRow.key.in_(keys))


def count_opened(session: Session, channel_id: str, creator_id: str, key_prefix: str, since: datetime) -> int:
    """How many threads of a channel someone has begun since then, of those that have such a key."""
    theirs = ConversationRow.channel_id == channel_id, ConversationRow.creator_id == creator_id
    is_recent = ConversationRow.last_activity_at >= since, ConversationRow.created_at >= since
    has_key = sa.exists().where(
        IdempotencyKeyRow.conversation_id == ConversationRow.conversation_id,
        IdempotencyKeyRow.key.startswith(key_prefix),
    )
    return len(rows.scalars(session, ConversationRow.conversation_id, *theirs, *is_recent, has_key))


def _erased_at(session: Session, root: ConversationRecord) -> datetime | None:
    if (purged_at := root.transcript_purged_at) is None:
        return None
    if purged_at < expiry.expires_at(session, root):  # which alone tells of an erasure from before the audit log
        return purged_at
    erasures = AuditRow.conversation_id == root.conversation_id, AuditRow.action == "conversation.erased"
    return session.connection.scalar(sa.select(sa.func.max(AuditRow.created_at)).where(*erasures))


def posted(session: Session, message_ids: Collection[str]) -> set[str]:
    """Those of the Messages that this database has posted, or begun to post."""
    return set(rows.scalars(session, SlackPostRow.message_id, SlackPostRow.message_id.in_(message_ids)))


def active(session: Session, channel_id: str, since: datetime) -> dict[str, datetime]:
    """The channel's threads whose Conversations were active since then, each with its last activity."""
    is_active = (ConversationRow.channel_id == channel_id) & (ConversationRow.last_activity_at >= since)
    return {
        location.thread_ts: each.last_activity_at
        for each in rows.where(session, ConversationRecord, is_active, _OF_A_THREAD)
        if (location := locations.in_slack(each.location)) and location.thread_ts
    }


def active_channels(session: Session, since: datetime) -> set[str]:
    recent = sa.select(ConversationRow.channel_id).where(ConversationRow.last_activity_at >= since, _OF_A_THREAD)
    return set(session.connection.scalars(recent.distinct()))


def newest_ts(session: Session, *, before: datetime) -> str | None:
    """The newest input from Slack that was written before that time. This reads every key, so it is slow."""
    newest = sa.select(sa.func.max(IdempotencyKeyRow.key)).where(
        IdempotencyKeyRow.key.startswith(_INPUT), IdempotencyKeyRow.key < f"{_INPUT}{before.timestamp():.6f}"
    )
    key: str | None = session.connection.scalar(newest)
    return key and key.removeprefix(_INPUT)
