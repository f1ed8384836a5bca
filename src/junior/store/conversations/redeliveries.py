"""Lists failed Deliveries, and asks for a retry. A retry waits in the mailbox, and starts no Turn."""

from collections.abc import Sequence

import sqlalchemy as sa

from junior.contract import ConversationRecord, FailedDelivery, FailedDeliveryPage, MessageRecord, TurnRecord
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, mailbox
from junior.store.db import Page, Session, paging, rows
from junior.store.reports import views
from junior.store.tables import ConversationRow, MailboxRow, MessageRow

_EXCERPT = 200


class NotFailed(Exception):
    """That Message has no failed Delivery: it is delivered, on its way, or has no Delivery at all."""


def page(session: Session, caller: Caller, page: Page) -> FailedDeliveryPage:
    """List the failed Deliveries that the caller may read. An admin sees all, since they often mend the cause."""
    is_shown = access.may_list(caller) if access.may(session, caller, access.Administer()) else access.may_read(caller)
    of_message = sa.select(is_shown).where(ConversationRow.conversation_id == MessageRow.conversation_id)
    indexed, unindexed = [MessageRow.delivery_error.is_not(None)], [of_message.scalar_subquery().is_(True)]
    time = MessageRow.created_at
    records, bad, cursor = paging.by_time_filtered(session, MessageRecord, page, time, indexed, unindexed)
    items = _to_api(session, caller, records, bad)
    return FailedDeliveryPage(items=items, next_cursor=cursor, unreadable=bad or None)


def request(session: Session, caller: Caller, conversation_id: str, message_id: str) -> FailedDelivery:
    """Ask for a Message to be delivered again. While a retry waits, another request adds nothing."""
    conversations.lock(session, conversation_id)
    access.require_open(session, caller, conversation_id)
    message = rows.get(session, MessageRecord, message_id)
    if message is None or message.conversation_id != conversation_id:
        raise conversations.NotFound("Message")
    turn = rows.get(session, TurnRecord, message.turn_id)
    if turn is None or message.delivery_error is None:
        raise NotFailed
    if not _retrying(session, [message]):
        mailbox.admit_redelivery(session, message, turn.source)
    return _to_api(session, caller, [message], [])[0]


def _retrying(session: Session, records: Sequence[MessageRecord]) -> set[str | None]:
    in_conversations = MailboxRow.conversation_id.in_({record.conversation_id for record in records})
    of_messages = MailboxRow.message_id.in_([record.message_id for record in records])
    return set(rows.scalars(session, MailboxRow.message_id, in_conversations, of_messages))


def _to_api(session: Session, caller: Caller, records: Sequence[MessageRecord], bad: list[str]) -> list[FailedDelivery]:
    theirs = ConversationRow.conversation_id.in_({record.conversation_id for record in records})
    owners, unreadable = rows.select_valid(session, ConversationRecord, sa.select(ConversationRow).where(theirs))
    bad += unreadable
    by_id = {report.conversation_id: report for report in views.to_api(session, caller, owners)}
    retrying = _retrying(session, records)
    return [
        FailedDelivery(
            message_id=record.message_id,
            conversation=conversation,
            excerpt=record.text[:_EXCERPT] if conversation.transcript == "available" else None,
            error=record.delivery_error or "",
            created_at=record.created_at,
            retrying=record.message_id in retrying,
        )
        for record in records
        if (conversation := by_id.get(record.conversation_id))
    ]
