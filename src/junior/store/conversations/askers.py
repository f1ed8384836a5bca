"""Whom a Turn works for. The policy holds it to their rights, and the first of them pays for it.

That is its Actor if it has one. Inputs without an Actor share a Turn whoever is behind them, so such a Turn works for
everyone whose words it has taken. These lend it no credential and no memory.
"""

from collections.abc import Sequence

from junior import sources
from junior.contract import DispatchRecord, MailboxRecord, ReviewInput, TaskInput, TurnRecord, WatchRecord
from junior.policy.rules import TERMINAL
from junior.store.conversations import children, mailbox, messages, review_items, turns
from junior.store.db import Session, rows


def of_turn(session: Session, turn: TurnRecord) -> list[str]:
    """Their person ids, or `TERMINAL`. Empty for a Watch whose maker is not known."""
    if turn.actor_id:
        return [turn.actor_id]
    root = children.root_turn(session, turn)
    at_terminal = [TERMINAL] if sources.is_terminal(root.source) else []
    return list(dict.fromkeys([*at_terminal, *(root.asker_ids or []), *(turn.asker_ids or [])]))


def has_mcp_input(session: Session, turn: TurnRecord) -> bool:
    """Whether an MCP client's words have started or steered a Turn, or its parent's."""
    root = children.root_turn(session, turn)
    taken = (each.source for each in messages.of_turn(session, root.turn_id) if each.source)
    return any(map(sources.is_from_mcp_client, [root.source, *taken]))


def first_person(session: Session, turn: TurnRecord) -> str | None:
    return next((each for each in of_turn(session, turn) if each != TERMINAL), None)


def joined_by(session: Session, turn: TurnRecord, batch: Sequence[MailboxRecord]) -> list[str] | None:
    """A Turn's `asker_ids` once it has taken those inputs."""
    if turn.actor_id:
        return None
    known = of_turn(session, turn)
    behind = (each for entry in batch for each in _behind(session, entry) if each not in known)
    return list(dict.fromkeys([*(turn.asker_ids or []), *behind])) or None


def _behind(session: Session, entry: MailboxRecord) -> list[str]:
    """Whose words an input without an Actor holds."""
    content, source = entry.input, entry.source
    if mailbox.resumed_turn(content):
        return []
    if sources.is_terminal(source) or sources.task_id(source):  # a person's task has them as its Actor
        return [TERMINAL]
    if (invocation := sources.invocation(source)) and (sender := turns.get(session, invocation.turn_id)):
        return of_turn(session, sender)
    if isinstance(content, ReviewInput) and (item := review_items.find(session, content.change.item_id)):
        return [item.closer_id or TERMINAL]
    if (dispatch_id := sources.dispatch_id(source)) and (dispatch := rows.get(session, DispatchRecord, dispatch_id)):
        return [dispatch.creator_id] if dispatch.creator_id else []
    orders = content.orders if isinstance(content, TaskInput) else []
    watches = (rows.get(session, WatchRecord, order.watch_id) for order in orders if order.watch_id)
    return [maker for watch in watches if watch and (maker := _maker(session, watch))]


def _maker(session: Session, watch: WatchRecord) -> str | None:
    """Format 1 also stored no creator for the Watch of a wake's pull request, which must not gain an admin's rights."""
    return watch.creator_id or (TERMINAL if turns.began_at_terminal(session, watch.conversation_id) else None)
