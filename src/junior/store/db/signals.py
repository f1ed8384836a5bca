"""What follows a commit in this process. Search for a signal's name to find who sends it and who receives it.

A store function calls `session.after_commit(SIGNAL, key)`, and a receiver calls `database.subscribe(SIGNAL, function)`.
The function runs on the event loop, once for each key of a transaction that has committed, and never for one that was
rolled back. Only `WAKE` reaches other processes, and only on PostgreSQL, so each receiver also polls the database.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from junior.contract import ConversationRecord

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, eq=False)
class Signal(Generic[T_co]):
    payload: Callable[[Mapping[str, ConversationRecord], str], T_co]
    """Makes what receivers get, from the key and the transaction's Conversations as they were committed."""


def _conversation(committed: Mapping[str, ConversationRecord], conversation_id: str) -> ConversationRecord:
    return committed[conversation_id]


def _key(_: object, key: str) -> str:
    return key


WAKE = Signal(_conversation)
"""A Conversation needs a worker, and `Worker` starts a drain. On PostgreSQL, `wake_queue` carries it to any machine."""
LEASE_TAKEN = Signal(_conversation)
"""A drain has its lease, which `Worker` renews from now on."""
LEASE_REVOKED = Signal(_key)
"""The lease with this token is gone, and `Worker` cancels its drain."""
EVENTS_STORED = Signal(_conversation)
"""The event stream has grown. `Feed` tells its followers, and Slack's `ProgressReactions` are brought up to date."""
REPLY_STORED = Signal(_conversation)
"""An assistant Message is stored, and `Feed` ends the draft of it."""
REVIEW_ITEM_CHANGED = Signal(_key)
"""The review item with this id has changed, and `slack.cards.refresh` updates its cards."""
ALERT_RAISED = Signal(_key)
"""Admins or approvers are to be told of the alert with this key, and `slack.outbound.alerts` tells them."""

GITHUB_EVENT_STORED = Signal(_key)
"""A webhook waits in this lane of GitHub's inbox, and GitHub's `Intake` takes it in."""
SLACK_EVENT_STORED = Signal(_key)
"""An event waits in this lane of the inbox, and Slack's `Intake` takes it in."""
SLACK_GAP_OPENED = Signal(_key)
"""Events were missed in the gap with this key, and Slack's `catch_up` reads them."""
