"""Leases: which worker has a Conversation, and when a Conversation next needs one.

While a lease is held, `due_at` is its end. So one index finds waiting work, due retries and dead workers.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from junior.contract import ConversationRecord
from junior.store.conversations import conversations
from junior.store.db import formats, ids, rows, signals
from junior.store.db.session import Session
from junior.store.tables import ConversationRow, TurnRow

_PLACE_IN_CHANNEL = sa.func.row_number().over(
    partition_by=sa.func.coalesce(ConversationRow.channel_id, ConversationRow.conversation_id),
    order_by=ConversationRow.due_at,
)
_DUE = (
    sa.select(ConversationRow.conversation_id, ConversationRow.channel_id)
    .where(ConversationRow.due_at.is_not(None), ConversationRow.due_at <= sa.bindparam("now"))
    .where(sa.func.coalesce(ConversationRow.needs_format, 0) <= formats.KNOWN)
    .order_by(_PLACE_IN_CHANNEL, ConversationRow.due_at)
    .limit(sa.bindparam("limit"))
)
_IN_TREE = sa.or_(
    ConversationRow.conversation_id == sa.bindparam("root"),
    ConversationRow.parent_conversation_id == sa.bindparam("root"),
)
_HELD = sa.and_(
    ConversationRow.conversation_id.in_(sa.bindparam("ids", expanding=True)),
    ConversationRow.lease_token.in_(sa.bindparam("tokens", expanding=True)),
)
# A row that is locked is passed over, so that one stuck Conversation cannot cost a worker all its leases.
_UNLOCKED = sa.select(ConversationRow.conversation_id).where(_HELD).with_for_update(key_share=True, skip_locked=True)
_RENEW = sa.update(ConversationRow).where(ConversationRow.conversation_id.in_(_UNLOCKED))
_STILL_HELD = sa.select(ConversationRow.lease_token).where(_HELD)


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
    slack = timedelta(seconds=0 if conversation.lease_token else 0.1)
    if conversation.due_at is None or conversation.due_at > session.now + slack:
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
    which = {"ids": [lease.conversation_id for lease in leases], "tokens": [lease.token for lease in leases]}
    session.connection.execute(_RENEW.values({ConversationRow.due_at: session.now + timedelta(seconds=seconds)}), which)
    held = set(session.connection.scalars(_STILL_HELD, which))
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
    here = sa.update(ConversationRow).where(ConversationRow.conversation_id == lease.conversation_id)
    left = {
        ConversationRow.lease_token: None,
        ConversationRow.due_at: session.now,
        ConversationRow.needs_format: formats.KNOWN + 1,
    }
    if session.connection.execute(here.where(ConversationRow.lease_token == lease.token).values(left)).rowcount:
        running = (TurnRow.conversation_id == lease.conversation_id) & (TurnRow.status == "running")
        rows.update_where(session, {TurnRow.attempts: TurnRow.attempts - 1}, running, TurnRow.attempts > 0)
    else:  # `take` was rolled back, and another worker may have the lease by now
        session.connection.execute(here.where(ConversationRow.due_at <= session.now).values(left))


def due(session: Session, limit: int, root_id: str | None = None) -> dict[str, str | None]:
    """The Conversations that need a worker, with their channels; with `root_id`, only those of that tree.

    The longest waiting come first, but each channel's first comes before any channel's second.
    """
    statement = _DUE.where(_IN_TREE) if root_id else _DUE
    return dict(session.connection.execute(statement, {"now": session.now, "limit": limit, "root": root_id}).all())
