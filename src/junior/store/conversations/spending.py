"""What a root Turn and its children have used of the limits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from junior import sources
from junior.contract import TurnRecord
from junior.store.conversations import children
from junior.store.db import Session, rows
from junior.store.tables import ConversationRow, MessageRow, TurnRow


@dataclass(frozen=True)
class Spent:
    seconds: float = 0
    tool_calls: int = 0
    tokens: int = 0
    dollars: float = 0

    def plus(self, turn: TurnRecord, seconds: float) -> Self:
        """Add a Turn that has run for that long."""
        return type(self)(
            self.seconds + seconds,
            self.tool_calls + turn.tool_calls,
            self.tokens + turn.usage.input_tokens + turn.usage.output_tokens,
            self.dollars + (turn.usage.cost_usd or 0),
        )


def by_relatives(session: Session, turn: TurnRecord) -> Spent:
    """What the other Turns of this Turn's tree have spent of their shared limits.

    Each of their writes locks the root Conversation, so the sum is exact inside a write.
    """
    spent = Spent()
    for relative in _relatives(session, turn):
        spent = spent.plus(relative, relative.seconds)
    return spent


def cards_and_files(session: Session, turn: TurnRecord) -> int:
    """How many review items, connection links and files a Turn and its relatives have sent to people."""
    turn_ids = [each.turn_id for each in [turn, *_relatives(session, turn)]]
    card_id = sa.func.coalesce(MessageRow.review_item_id, MessageRow.sign_in_id)  # a parent repeats its child's
    statement = sa.select(sa.func.count(card_id.distinct()) + sa.func.count(MessageRow.files))
    return session.connection.scalar(statement.where(MessageRow.turn_id.in_(turn_ids), MessageRow.role != "user")) or 0


def _relatives(session: Session, turn: TurnRecord) -> Sequence[TurnRecord]:
    root = children.root_turn(session, turn)
    names_root = sa.cast(TurnRow.source, sa.Text).contains(root.turn_id)
    in_child = ConversationRow.parent_conversation_id == root.conversation_id
    of_children = sa.select(TurnRow).join(ConversationRow).where(in_child, names_root)
    family = [root, *rows.select(session, TurnRecord, of_children)]
    return [each for each in family if each.turn_id != turn.turn_id and children.root_turn_id(each) == root.turn_id]


def has_relatives_at_work(turn: TurnRecord) -> bool:
    return bool(turn.awaiting or sources.invocation(turn.source))
