"""Whom a Turn works for. The policy holds it to their rights, and the first of them pays for it.

That is its Actor if it has one. Otherwise it is the makers of the Watches that woke it, the sender of its dispatch, or
the terminal. These lend a Turn no credential and no memory. A child works for those of its parent's Turn.
"""

from collections.abc import Sequence

from junior import sources
from junior.contract import DispatchRecord, MailboxRecord, TaskInput, TurnRecord, WatchRecord
from junior.policy.rules import TERMINAL
from junior.store.conversations import children
from junior.store.db import Session, rows


def of_turn(session: Session, turn: TurnRecord) -> list[str]:
    """Their person ids, or `TERMINAL`. Empty for a Watch that no person made."""
    if turn.actor_id:
        return [turn.actor_id]
    root = children.root_turn(session, turn)
    return [TERMINAL] if sources.is_terminal(root.source) else root.asker_ids or []


def first_person(session: Session, turn: TurnRecord) -> str | None:
    return next((each for each in of_turn(session, turn) if each != TERMINAL), None)


def joined_by(session: Session, turn: TurnRecord, batch: Sequence[MailboxRecord]) -> list[str] | None:
    """A Turn's `asker_ids` once it has taken those inputs."""
    behind = (person_id for entry in batch if entry.actor_id is None for person_id in _behind(session, entry))
    return list(dict.fromkeys([*(turn.asker_ids or []), *behind])) or None


def _behind(session: Session, entry: MailboxRecord) -> list[str]:
    if not isinstance(entry.input, TaskInput):
        return []
    found: list[WatchRecord | DispatchRecord | None] = [
        rows.get(session, WatchRecord, order.watch_id) for order in entry.input.orders if order.watch_id
    ]
    if dispatch_id := sources.dispatch_id(entry.source):
        found.append(rows.get(session, DispatchRecord, dispatch_id))
    return [each.creator_id for each in found if each and each.creator_id]
