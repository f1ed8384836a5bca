"""Leases: which worker has a Conversation, and when a Conversation next needs one.

While a lease is held, `due_at` is its end. So one index finds waiting work, due retries and dead workers.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute

from junior.contract import ConversationRecord
from junior.store.conversations import conversations
from junior.store.db import Database, Session, formats, ids, rows, signals
from junior.store.tables import ConversationRow, TurnRow


@dataclass(frozen=True)
class Lease:
    conversation_id: str
    token: str = field(default_factory=lambda: ids.new("l"))


class LeaseLost(Exception):
    """The Turn was cancelled, or another worker has the Conversation. Nothing more may be written."""


def wake(session: Session, conversation_id: str) -> None:
    """Ask for a worker, unless one has the lease or a retry is already set for later."""
    conversation = conversations.lock(session, conversation_id)
    if conversation.due_at is None:
        conversations.change(session, conversation_id, due_at=session.now)
        session.after_commit(signals.WAKE, conversation_id)


def take(session: Session, lease: Lease, seconds: float) -> bool:
    """Take the lease of a Conversation that is due. False if it is not due, or needs a newer release."""
    conversation = conversations.lock(session, lease.conversation_id)
    if conversation.lease_token == lease.token:  # taken by `Worker.submit`, before its drain began
        session.after_commit(signals.LEASE_TAKEN, lease.conversation_id)
        return True
    # A wake can be stamped a moment later than this transaction began, or by a clock that is a little ahead.
    tolerance = timedelta(seconds=0 if conversation.lease_token else 0.1)
    if conversation.due_at is None or conversation.due_at > session.now + tolerance:
        return False
    if (conversation.needs_format or 0) > formats.KNOWN:
        return False
    due_at = session.now + timedelta(seconds=seconds)
    conversations.change(session, lease.conversation_id, lease_token=lease.token, due_at=due_at, needs_format=None)
    session.signals.pop((signals.WAKE, lease.conversation_id), None)  # it has its worker now
    session.after_commit(signals.LEASE_TAKEN, lease.conversation_id)
    return True


def hold(session: Session, lease: Lease) -> ConversationRecord:
    """Lock the Conversation, or raise `LeaseLost`. Every write of a Run starts here, so a stale worker cannot write."""
    conversation = conversations.lock(session, lease.conversation_id)
    if conversation.lease_token != lease.token:
        raise LeaseLost
    return conversation


def require_held(session: Session, lease: Lease) -> None:
    """`hold` for a transaction that only reads."""
    if conversations.get(session, lease.conversation_id).lease_token != lease.token:
        raise LeaseLost


def renew(session: Session, leases: Collection[Lease], seconds: float) -> list[Lease]:
    """Extend the leases that still hold, and return the others."""
    conversation_id, token = ConversationRow.conversation_id, ConversationRow.lease_token
    is_theirs = conversation_id.in_([lease.conversation_id for lease in leases])
    is_held = is_theirs & token.in_([lease.token for lease in leases])
    # A row that is locked is passed over, so that one stuck Conversation cannot cost a worker all its leases.
    unlocked = sa.select(conversation_id).where(is_held).with_for_update(key_share=True, skip_locked=True)
    due_at = session.now + timedelta(seconds=seconds)
    rows.update_where(session, {ConversationRow.due_at: due_at}, conversation_id.in_(unlocked))
    held = set(rows.scalars(session, token, is_held))
    return [lease for lease in leases if lease.token not in held]


def release(session: Session, lease: Lease, *, retry_in: float | None = None) -> None:
    hold(session, lease)
    due_at = None if retry_in is None else session.now + timedelta(seconds=retry_in)
    conversations.change(session, lease.conversation_id, lease_token=None, due_at=due_at)
    if retry_in == 0:
        session.after_commit(signals.WAKE, lease.conversation_id)


def revoke(session: Session, conversation_id: str) -> None:
    """Take the lease away, so that its Run can write no more, and cancel any retry that is set."""
    if token := conversations.lock(session, conversation_id).lease_token:
        session.after_commit(signals.LEASE_REVOKED, token)
    conversations.change(session, conversation_id, lease_token=None, due_at=None, needs_format=None)


def set_aside(session: Session, conversation_id: str) -> None:
    """Stop working on a Conversation until its next input. The row is not read, since it may be the bad record."""
    here = ConversationRow.conversation_id == conversation_id
    rows.update_where(session, {ConversationRow.lease_token: None, ConversationRow.due_at: None}, here)


def leave_for_newer(session: Session, lease: Lease) -> None:
    """Leave a Conversation to a later release, without counting the attempt. No row is read: any may be too new."""
    here = ConversationRow.conversation_id == lease.conversation_id
    left: dict[QueryableAttribute[object], object] = {
        ConversationRow.lease_token: None,
        ConversationRow.due_at: session.now,
        ConversationRow.needs_format: formats.KNOWN + 1,
    }
    if rows.update_where(session, left, here, ConversationRow.lease_token == lease.token):
        running = (TurnRow.conversation_id == lease.conversation_id) & (TurnRow.status == "running")
        rows.update_where(session, {TurnRow.attempts: TurnRow.attempts - 1}, running, TurnRow.attempts > 0)
    else:  # `take` was rolled back, and another worker may have the lease by now
        rows.update_where(session, left, here, ConversationRow.due_at <= session.now)


def due(session: Session, limit: int, root_id: str | None = None) -> dict[str, str | None]:
    """The Conversations that need a worker, with their channels; with `root_id`, only those of that tree.

    The longest waiting come first, but each channel's first comes before any channel's second.
    """
    conversation_id, due_at = ConversationRow.conversation_id, ConversationRow.due_at
    statement = sa.select(conversation_id, ConversationRow.channel_id).where(due_at.is_not(None), due_at <= session.now)
    statement = statement.where(sa.func.coalesce(ConversationRow.needs_format, 0) <= formats.KNOWN)
    if root_id:
        statement = statement.where((conversation_id == root_id) | (ConversationRow.parent_conversation_id == root_id))
    channel = sa.func.coalesce(ConversationRow.channel_id, conversation_id)
    place_in_channel = sa.func.row_number().over(partition_by=channel, order_by=due_at)
    return dict(session.connection.execute(statement.order_by(place_in_channel, due_at).limit(limit)).all())


async def extend(database: Database, lease: Lease, seconds: float) -> None:
    """Call it just before a post. Raises `LeaseLost` if the Run was cancelled, purged or replaced."""

    def renewed_at(session: Session) -> datetime:
        hold(session, lease)
        renew(session, [lease], seconds)
        return session.now

    while True:  # a slow check is repeated, as it is stale
        checked_at = await database.write(renewed_at, background=True)
        if (datetime.now(UTC) - checked_at).total_seconds() < seconds / 2:
            return
