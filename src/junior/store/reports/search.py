"""Finds words in titles and Messages. There is no index, so a purge leaves no second copy of them behind."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from junior.contract import ConversationRecord, MessageRecord
from junior.store.db import rows
from junior.store.db.session import Session

_BEFORE, _WIDTH = 40, 160

_ALL = rows.table(ConversationRecord)
_MESSAGES = rows.table(MessageRecord)


def words(query: str | None) -> list[str]:
    return list(dict.fromkeys((query or "").split()))


def matches(session: Session, sought: Sequence[str]) -> sa.ColumnElement[bool]:
    """Whether a Conversation's title, or one of its Messages, holds every word. Access is not checked."""
    return holds(session, _ALL.c.title, sought) | _first(session, _MESSAGES.c.seq, sought).is_not(None)


def excerpts(session: Session, sought: Sequence[str], conversation_ids: Sequence[str]) -> dict[str, str]:
    statement = sa.select(_ALL.c.conversation_id, _first(session, _MESSAGES.c.text, sought))
    found = session.connection.execute(statement.where(_ALL.c.conversation_id.in_(conversation_ids)))
    return {conversation_id: _around(sought[0], text) for conversation_id, text in found if isinstance(text, str)}


def holds(session: Session, text: sa.ColumnElement[str], sought: Sequence[str]) -> sa.ColumnElement[bool]:
    if session.connection.dialect.name == "sqlite":
        return sa.and_(*(text.bool_op("GLOB")(f"*{_glob(word)}*") for word in sought))
    return sa.and_(*(text.regexp_match(_regex(word)) for word in sought))


def _first(session: Session, column: sa.ColumnElement[object], sought: Sequence[str]) -> sa.ScalarSelect[object]:
    here = _MESSAGES.c.conversation_id == _ALL.c.conversation_id
    statement = sa.select(column).where(here, holds(session, _MESSAGES.c.text, sought))
    return statement.order_by(_MESSAGES.c.seq).limit(1).scalar_subquery()


def _glob(word: str) -> str:
    return "".join(_cases(each) or (f"[{each}]" if each in "*?[" else each) for each in word)


def _regex(word: str) -> str:
    return "".join(_cases(each) or re.escape(each) for each in word)


def _cases(character: str) -> str | None:
    """A letter's forms, spelled out: SQLite folds only ASCII, and PostgreSQL only what its locale knows."""
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    single = sorted(form for form in forms | ({"ς"} if "Σ" in forms else set()) if len(form) == 1)
    return f"[{''.join(single)}]" if len(single) > 1 else None


def _around(word: str, text: str) -> str:
    text = " ".join(text.split())
    found = re.search(_regex(word), text)
    start = max(found.start() - _BEFORE, 0) if found else 0
    return "…" * (start > 0) + text[start : start + _WIDTH] + "…" * (start + _WIDTH < len(text))
