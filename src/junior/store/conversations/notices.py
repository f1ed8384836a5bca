"""Stores the notices that a Turn gives once, however many of its Runs and children meet the cause."""

from collections.abc import Callable

from junior.contract import MessageRecord, Source, TurnRecord
from junior.store.conversations import children, mailbox, messages
from junior.store.db import Session


def was_given(session: Session, turn: TurnRecord, key: str) -> bool:
    return mailbox.admitted(session, turn.conversation_id, f"{key}:{turn.turn_id}") is not None


def add_once(session: Session, turn: TurnRecord, key: str, text: str) -> MessageRecord | None:
    if was_given(session, turn, key):
        return None
    notice = messages.add(session, turn.conversation_id, "system", text, turn_id=turn.turn_id)
    mailbox.keep_key(session, turn.conversation_id, f"{key}:{turn.turn_id}", notice.message_id)
    return notice


def add_to_root(
    session: Session, turn: TurnRecord, key: str, text: str, root_has_delivery: Callable[[Source], bool]
) -> None:
    """Tell the people who read the root Turn, even if it is a child that has met the cause."""
    root = children.root_turn(session, turn)
    notice = add_once(session, root, key, text)
    if notice and root.turn_id != turn.turn_id and root_has_delivery(root.source):
        mailbox.admit_redelivery(session, notice, root.source)  # a child has no Delivery, and its root is paused
