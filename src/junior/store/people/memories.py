"""Memories, and the one rule for where each may surface."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from junior.contract import Memory, MemoryRecord, MemoryScope
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations
from junior.store.db import Prepared, Session, paging, rows, statements
from junior.store.edits import forgetting, quote_backfill
from junior.store.people import people
from junior.store.reports import search
from junior.store.tables import ConversationRow, MemoryRow

log = structlog.get_logger(__name__)

_MAX_WORDS = 16
_WORD = re.compile(r"\w{1,40}")
_ENDING = re.compile(r"(?<=\w{4})(ing|ed|es|s)$")


# A channel that turns private takes its memories with it. One that turns public does not publish them.
_IS_PUBLIC = (MemoryRow.visibility == "public") & sa.exists().where(
    ConversationRow.conversation_id == MemoryRow.conversation_id, ConversationRow.visibility == "public"
)
_IS_SHARED = (MemoryRow.scope == "team") & _IS_PUBLIC
_HAS_ANY = Prepared(
    sa.select(
        sa.exists().where(MemoryRow.scope == "team")
        | sa.exists().where(MemoryRow.scope == "person", MemoryRow.creator_id == sa.bindparam("person"))
        | sa.exists().where(MemoryRow.scope == "person", MemoryRow.creator_id.is_(None))
    )
)


@dataclass(frozen=True)
class Audience:
    """For whom a Turn acts, if anyone, and whether nobody else can read what it is told."""

    caller: Caller | None
    is_alone: bool


def audience(session: Session, caller: Caller | None, conversation_id: str) -> Audience:
    return Audience(caller, access.is_only_reader(session, caller, conversation_id))


def may_exist(session: Session, person_id: str | None) -> bool:
    """A cheap check, on an index alone, of whether a Turn with that Actor may have anything to recall."""
    return bool(statements.scalar(session, _HAS_ANY, {"person": person_id}))


def ranked(
    session: Session, readers: Audience, scope: MemoryScope, words: Sequence[str], limit: int, *, matching: bool = False
) -> list[MemoryRecord]:
    """The memories with the most of `words` first, then the newest. With `matching`, each holds at least one."""
    held = [search.holds(session, MemoryRow.text, [word]) for word in words]
    weights = [sa.case((holds, len(word)), else_=0) for holds, word in zip(held, words, strict=True)]
    best = [sum(weights[1:], weights[0]).desc()] if weights else []
    # The lock makes a deletion wait for this transaction, so that it finds the Step that quotes the memory.
    statement = sa.select(MemoryRow).with_for_update(read=True, key_share=True)
    statement = statement.where(MemoryRow.scope == scope, _may_surface(readers))
    if matching:
        statement = statement.where(sa.or_(sa.false(), *held))
    statement = statement.order_by(*best, MemoryRow.created_at.desc()).limit(limit)
    found, bad = rows.select_valid(session, MemoryRecord, statement)
    for cause in bad:
        log.error("A memory could not be read", cause=cause)
    return found


def stems(text: str, shortest: int = 1) -> list[str]:
    """The words to look for: the longest, less an English ending, so that `deploys` finds `deployed`."""
    words = dict.fromkeys(_ENDING.sub("", word) for word in _WORD.findall(text) if len(word) >= shortest)
    return sorted(words, key=len, reverse=True)[:_MAX_WORDS]


def find_duplicate(session: Session, memory: MemoryRecord) -> MemoryRecord | None:
    """A stored memory with the same text, which surfaces wherever this one would."""
    is_as_public = _IS_PUBLIC if memory.visibility == "public" else sa.true()
    return rows.find(session, MemoryRecord, _shares_limit(memory), MemoryRow.text == memory.text, is_as_public)


def count_in_scope(session: Session, memory: MemoryRecord) -> int:
    """How many memories share this one's limit: the team's, or its creator's own."""
    return rows.count(session, _shares_limit(memory))


def page(
    session: Session, caller: Caller, asked: paging.Page, scope: MemoryScope | None
) -> tuple[list[MemoryRecord], str | None]:
    of_scope = [MemoryRow.scope == scope] if scope else []
    return paging.by_time(session, MemoryRecord, asked, MemoryRow.created_at, _is_listed(caller), *of_scope)


def get(session: Session, caller: Caller, memory_id: str) -> MemoryRecord:
    """Raises `NotFound` if the memory is missing, or is not listed for the caller."""
    if (memory := rows.find(session, MemoryRecord, MemoryRow.memory_id == memory_id, _is_listed(caller))) is None:
        raise conversations.NotFound("memory")
    return memory


def is_team_memory(session: Session, memory_id: str) -> bool:
    return rows.exists(session, MemoryRow.memory_id == memory_id, MemoryRow.scope == "team")


def to_api(session: Session, records: Sequence[MemoryRecord]) -> list[Memory]:
    """The memories as people read them. One is public only while its Conversation still is."""
    creators = people.actors(session, (record.creator_id for record in records))
    among = MemoryRow.memory_id.in_([record.memory_id for record in records])
    public = set(rows.scalars(session, MemoryRow.memory_id, among, _IS_PUBLIC))
    visibility = {record.memory_id: "public" if record.memory_id in public else "private" for record in records}
    return [
        rows.convert(record, Memory, visibility=visibility[record.memory_id], creator=creators.get(record.creator_id))
        for record in records
    ]


def erase(session: Session, root_id: str) -> None:
    """Delete all that was learned in that tree, with its copies in the Steps of other Conversations."""
    statement = sa.delete(MemoryRow).where(MemoryRow.conversation_id == root_id).returning(MemoryRow.memory_id)
    if erased := session.connection.scalars(statement).all():
        quote_backfill.finish(session)
        forgetting.erase(session, erased)


def forget(session: Session, memory: MemoryRecord) -> None:
    """Delete a memory, and keep it out of the later requests of each Conversation that has read it."""
    rows.delete(session, memory)
    quote_backfill.finish(session)
    forgetting.hide(session, memory.memory_id)


def _may_surface(readers: Audience) -> sa.ColumnElement[bool]:
    if readers.caller is None:
        return _IS_SHARED
    theirs = MemoryRow.creator_id == readers.caller.person_id
    return _IS_SHARED | (theirs if readers.is_alone else theirs & _IS_PUBLIC)


def _is_listed(caller: Caller) -> sa.ColumnElement[bool]:
    """The memories that a caller may list. Admins see the terminal's, as they do its Conversations."""
    of_terminal = MemoryRow.creator_id.is_(None) if caller.admin else sa.false()
    return _IS_SHARED | (MemoryRow.creator_id == caller.person_id) | of_terminal


def _shares_limit(memory: MemoryRecord) -> sa.ColumnElement[bool]:
    is_creators = (MemoryRow.scope == "person") & (MemoryRow.creator_id == memory.creator_id)
    return _IS_SHARED if memory.scope == "team" else is_creators
