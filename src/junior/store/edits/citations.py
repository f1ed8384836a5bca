"""Withdraws what `searchConversations` has quoted, once its source is gone or its readers are no longer the same.

A withdrawn quote keeps its tag and its row in `quotes`, so a later erasure still finds the summaries made from it.
"""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from junior.contract import StepRecord, ToolResult, UserInput
from junior.store.conversations import conversations
from junior.store.db import Prepared, Session, rows, statements
from junior.store.edits import lost_words, quotes, step_edits
from junior.store.tables import ConversationRow, QuoteRow
from junior.text import tags

ERASED = "[This Conversation has been erased.]"
EXPIRED = "[This Conversation has expired.]"
REVISED = "[Part of this Conversation has been edited or deleted. Search again for what it says now.]"
OTHER_READERS = "[This quote was withdrawn, since who can read one of the two Conversations has changed. Search again.]"

WITH_OUTSIDERS = "since guests or outsiders may be here"
"""How the last line of a search ends, if it showed only what such readers may see."""

_MARKUP = re.compile(r'</?past-\w+| (?:id|at|link|role)="[^"]*"| \w+="')
_IS_CITATION = QuoteRow.subject.startswith(quotes.of_conversation(""))
_HAS_ANY = Prepared(
    sa.select(sa.exists().where(QuoteRow.conversation_id == sa.bindparam("conversation_id"), _IS_CITATION))
)


@dataclass
class Withdrawal:
    """The Turns of one Conversation that had been given a quote, and the quote's words."""

    conversation_id: str
    turn_ids: set[str]
    words: set[str]
    lacks_words: bool = False
    """Whether a quote had been withdrawn before, so that its words are not known."""


def withdraw(session: Session, source_id: str, note: str, *, drop_summaries: bool = True) -> list[Withdrawal]:
    """Put the note in place of every quote of a Conversation. Call it after changing that Conversation's Messages."""
    holder_ids = quotes.holders(session, [quotes.of_conversation(source_id)])
    return [_withdraw_in(session, each, [source_id], note, drop_summaries=drop_summaries) for each in holder_ids]


def has_any(session: Session, conversation_id: str) -> bool:
    """Whether a Conversation has ever quoted another."""
    return bool(statements.scalar(session, _HAS_ANY, {"conversation_id": conversation_id}))


def withdraw_from_tree(session: Session, conversation_id: str, *, for_outsiders: bool = False) -> None:
    """Withdraw what a tree has quoted, since it has a new reader. `for_outsiders` spares what was found for such."""
    held = QuoteRow.conversation_id.in_(conversations.tree_ids(session, conversation_id))
    for holder_id in sorted(set(rows.scalars(session, QuoteRow.conversation_id, held, _IS_CITATION))):
        _withdraw_in(session, holder_id, None, OTHER_READERS, for_outsiders=for_outsiders)


def close_channel(session: Session, channel_id: str) -> None:
    """Withdraw what was quoted from a channel, and in it, while it was public. It is now private, or shared."""
    here = sa.select(ConversationRow.conversation_id).where(ConversationRow.channel_id == channel_id)
    children = sa.select(ConversationRow.conversation_id).where(ConversationRow.parent_conversation_id.in_(here))
    inside = QuoteRow.conversation_id.in_(sa.union_all(here, children))
    subjects = here.with_only_columns(quotes.of_conversation("") + sa.cast(ConversationRow.conversation_id, sa.Text))
    from_here = QuoteRow.subject.in_(subjects)
    crossing: dict[str, list[str]] = {}
    for condition in (inside & _IS_CITATION, from_here):
        statement = sa.select(QuoteRow.conversation_id, QuoteRow.subject).where(condition)
        for holder_id, subject in session.connection.execute(statement):
            crossing.setdefault(holder_id, []).append(subject.removeprefix(quotes.of_conversation("")))
    for holder_id in sorted(crossing):
        _withdraw_in(session, holder_id, crossing[holder_id], OTHER_READERS)


def _withdraw_in(
    session: Session,
    holder_id: str,
    source_ids: Collection[str] | None,
    note: str,
    *,
    drop_summaries: bool = True,
    for_outsiders: bool = False,
) -> Withdrawal:
    stored = step_edits.load(session, holder_id)
    withdrawal = Withdrawal(holder_id, set(), set())

    def without(step: StepRecord, text: str, *, is_escaped: bool) -> str:
        def replacement(found: re.Match[str]) -> str:
            if source_ids is not None and found["id"] not in source_ids:
                return found[0]
            quote = html.unescape(found[0]) if is_escaped else found[0]
            withdrawal.turn_ids.add(step.turn_id)
            if "<past-message " in quote:
                withdrawal.words.update(lost_words.words(html.unescape(_MARKUP.sub(" ", quote))))
            else:
                withdrawal.lacks_words = True
            emptied = tags.text("past-conversation", note, id=found["id"])
            return tags.escape(emptied) if is_escaped else emptied

        return (quotes.ESCAPED_CITATION if is_escaped else quotes.CITATION).sub(replacement, text)

    def revised(step: StepRecord) -> StepRecord:
        match step.payload:
            case ToolResult(text=text) if for_outsiders and text.endswith(f"{WITH_OUTSIDERS}.]"):
                return step
            case ToolResult(name=quotes.SEARCH_TOOL, text=text):
                return step_edits.revised(step, text=without(step, text, is_escaped=False))
            case UserInput(parts=parts, released=released) if released:  # the call was approved first
                kept = [without(step, each, is_escaped=True) if isinstance(each, str) else each for each in parts]
                return step_edits.revised(step, parts=kept)
            case _:
                return step

    step_edits.save(session, stored, list(map(revised, stored)), drop_summaries=drop_summaries)
    return withdrawal
