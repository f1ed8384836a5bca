"""Tries again to deliver a Message whose Delivery failed. It rebuilds the Turn's Delivery, and asks no model."""

from dataclasses import dataclass

from junior.agent import loop
from junior.contract import ConversationRecord, MailboxRecord, MessageRecord, RedeliveryInput
from junior.settings import Settings
from junior.slack.client import Client
from junior.store.conversations import leases, mailbox, messages
from junior.store.conversations.leases import Lease
from junior.store.db import Database, Session, rows
from junior.worker import delivery


@dataclass(frozen=True)
class Redelivery:
    """A claimed redelivery. Its entry stays in the mailbox until the outcome is stored, so a crash loses nothing."""

    conversation: ConversationRecord
    entry: MailboxRecord
    message: MessageRecord
    interruptions: int


def claim(session: Session, conversation: ConversationRecord, entry: MailboxRecord) -> Redelivery:
    assert isinstance(entry.input, RedeliveryInput)
    message = rows.get(session, MessageRecord, entry.message_id)
    assert message, "an entry goes when its Message does"
    rows.update(session, entry, input=rows.changed(entry.input, attempts=entry.input.attempts + 1))
    return Redelivery(conversation, entry, message, entry.input.attempts)


async def run(claimed: Redelivery, client: Client | None, database: Database, settings: Settings, lease: Lease) -> None:
    deliver = delivery.for_run(claimed.entry.source, claimed.conversation, client, database, settings, lease)
    assert deliver, "only a Run with Delivery can have failed at it"
    attempts = settings.junior_turn_attempts
    error = await loop.try_delivery(deliver, claimed.message) if claimed.interruptions < attempts else loop.INTERRUPTED

    def mark(session: Session) -> None:
        leases.hold(session, lease)
        messages.mark_delivered(session, claimed.message, error)
        mailbox.withdraw(session, claimed.message)

    await database.write(mark, background=True)
