"""What Junior has put in Slack, or may have: the posts of its replies, and its progress reactions."""

from collections.abc import Collection

import sqlalchemy as sa

from junior.contract import SlackLocation, SlackMarkRecord, SlackPostRecord
from junior.store.conversations import leases
from junior.store.conversations.leases import Lease
from junior.store.db import Session, rows
from junior.store.tables import MailboxRow, MessageRow, SlackMarkRow, SlackPostRow, TurnRow

_WAITS = sa.exists().where(
    MailboxRow.conversation_id == MessageRow.conversation_id, MailboxRow.message_id == MessageRow.message_id
)
_IS_OVER = sa.case((TurnRow.status.is_(None), ~_WAITS), else_=TurnRow.status != "running")
_PENDING = (
    sa.select(SlackMarkRow, _IS_OVER)
    .outerjoin(MessageRow, MessageRow.message_id == SlackMarkRow.message_id)
    .outerjoin(TurnRow, TurnRow.turn_id == MessageRow.turn_id)
    .where(sa.or_(_IS_OVER, ~SlackMarkRow.shown))
)


def begin(
    session: Session, lease: Lease, location: SlackLocation, message_id: str, part: int
) -> SlackPostRecord | None:
    """Record that a post is about to be sent. Returns the earlier record, if there was an earlier attempt."""
    leases.hold(session, lease)
    if earlier := rows.get(session, SlackPostRecord, message_id, part):
        return rows.update(session, earlier, channel_id=location.channel_id)  # which may have changed
    post = SlackPostRecord(
        message_id=message_id,
        part=part,
        conversation_id=lease.conversation_id,
        channel_id=location.channel_id,
        thread_ts=location.thread_ts,
        created_at=session.now,
    )
    rows.insert(session, post)
    return None


def is_begun(session: Session, message_id: str, part: int) -> bool:
    return rows.get(session, SlackPostRecord, message_id, part) is not None


def confirm(session: Session, message_id: str, part: int, ts: str) -> bool:
    """Store a post's `ts`. False if the part already has another. No lease is needed: its holder gains by knowing."""
    statement = sa.select(SlackPostRow).where(SlackPostRow.message_id == message_id, SlackPostRow.part == part)
    if post := rows.first(session, SlackPostRecord, statement.with_for_update()):
        return rows.update(session, post, ts=post.ts or ts, thread_ts=post.thread_ts or ts).ts == ts
    return True


def note_upload(session: Session, message_id: str, part: int, upload_id: str | None) -> None:
    if post := rows.get(session, SlackPostRecord, message_id, part):
        rows.update(session, post, upload_id=upload_id)


def find_by_ts(session: Session, channel_id: str, timestamps: Collection[str]) -> list[SlackPostRecord]:
    """Junior's posts among those Slack messages."""
    return rows.where(session, SlackPostRecord, SlackPostRow.channel_id == channel_id, SlackPostRow.ts.in_(timestamps))


def first_timestamps(session: Session, message_ids: Collection[str]) -> dict[str, str]:
    """The `ts` of the first post of each of those Messages that has one."""
    theirs = SlackPostRow.message_id.in_(message_ids)
    found = rows.where(session, SlackPostRecord, theirs, order_by=[SlackPostRow.part.desc()])
    return {post.message_id: post.ts for post in found if post.ts}


def by_other_conversations(
    session: Session, conversation_id: str, channel_id: str, thread_ts: str
) -> list[SlackPostRecord]:
    """The newest few posts that other Conversations have in a thread, oldest first."""
    in_thread = (SlackPostRow.channel_id == channel_id) & (SlackPostRow.thread_ts == thread_ts)
    by_others, newest_first = SlackPostRow.conversation_id != conversation_id, [SlackPostRow.created_at.desc()]
    return rows.where(session, SlackPostRecord, in_thread, by_others, order_by=newest_first, limit=5)[::-1]


def pending_reactions(session: Session) -> list[tuple[SlackMarkRecord, bool]]:
    """The progress reactions to add or to remove, each with whether its work is over."""
    return [(rows.decode(SlackMarkRecord, row), bool(row[-1])) for row in session.connection.execute(_PENDING)]


def forgo_reaction(session: Session, reaction: SlackMarkRecord) -> None:
    """Do without a reaction, unless another process has added it."""
    rows.delete_where(session, SlackMarkRow, SlackMarkRow.message_id == reaction.message_id, ~SlackMarkRow.shown)


def note_reaction_added(session: Session, reaction: SlackMarkRecord) -> bool:
    """Record a reaction as added. False if its work has ended, since another process's removal may have come first."""
    this = SlackMarkRow.message_id == reaction.message_id
    is_there = rows.update_where(session, {SlackMarkRow.shown: True}, this) == 1
    return is_there and not session.connection.execute(_PENDING.where(this)).first()
