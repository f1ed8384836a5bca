"""Reads the audit log, for admins. `store.audit` writes it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection

import sqlalchemy as sa

from junior.contract import AuditEntry, AuditFilter, AuditPage, AuditRecord, wire
from junior.errors import Invalid
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Page, Session, paging, rows
from junior.store.people import people, roster
from junior.store.tables import AuditRow, ConversationRow

EXPORT_START = Page(1000, order="asc")


def page(session: Session, caller: Caller, asked: Page, wanted: AuditFilter) -> AuditPage:
    access.require(session, caller, access.Administer())
    records, cursor = _records(session, caller, asked, wanted)
    actors = people.actors(session, (each for record in records for each in (record.actor_id, record.person_id)))
    named = {record.conversation_id for record in records if record.conversation_id}
    shown = _listed(session, caller, ConversationRow.conversation_id.in_(named))
    items = [
        rows.convert(
            record,
            AuditEntry,
            actor=actors.get(record.actor_id),
            person=actors.get(record.person_id),
            **(
                {"conversation_id": None, "redacted": True}
                if record.conversation_id and record.conversation_id not in shown
                else {}
            ),
        )
        for record in records
    ]
    return AuditPage(items=items, next_cursor=cursor)


async def export(first: AuditPage, read: Callable[[Page], Awaitable[AuditPage]]) -> AsyncIterator[str]:
    """JSON Lines, a page at a time, so that memory stays flat and no transaction waits for a slow reader.

    `first` is the page at `EXPORT_START`. The caller reads it, so that a refusal comes before any output.
    """
    found = first
    while True:
        yield lines(found.items)
        if not found.next_cursor:
            return
        found = await read(Page(EXPORT_START.limit, found.next_cursor, EXPORT_START.order))


def lines(entries: Collection[AuditEntry]) -> str:
    return "".join(f"{wire.on_one_line(entry)}\n" for entry in entries)


def _records(
    session: Session, caller: Caller, asked: Page, wanted: AuditFilter
) -> tuple[list[AuditRecord], str | None]:
    where = _where(session, caller, wanted)
    if wanted.person is None:
        return paging.by_time(session, AuditRecord, asked, AuditRow.created_at, *where)
    if not (person := people.named(session, wanted.person.strip())):
        raise Invalid(f"person: {roster.unknown(session, wanted.person)}")
    either = [AuditRow.actor_id == person.person_id, AuditRow.person_id == person.person_id]
    return paging.by_time_merged(session, AuditRecord, asked, AuditRow.created_at, either, *where)


def _where(session: Session, caller: Caller, wanted: AuditFilter) -> list[sa.ColumnElement[bool]]:
    equal = {
        AuditRow.action: wanted.action,
        AuditRow.tool: wanted.tool,
        AuditRow.plugin: wanted.plugin and wanted.plugin.lower(),
        AuditRow.verdict: wanted.verdict,
    }
    found = [column == value for column, value in equal.items() if value]
    if root_id := wanted.conversation_id:  # a match on a hidden id would confirm a guess at it
        in_tree = (ConversationRow.conversation_id == root_id) | (ConversationRow.parent_conversation_id == root_id)
        found.append(AuditRow.conversation_id.in_(_listed(session, caller, in_tree)))
    if wanted.since:
        found.append(AuditRow.created_at >= wanted.since)
    if wanted.until:
        found.append(AuditRow.created_at < wanted.until)
    return found


def _listed(session: Session, caller: Caller, which: sa.ColumnElement[bool]) -> set[str]:
    """Of those Conversations, the ids that the caller may be shown."""
    return set(rows.scalars(session, ConversationRow.conversation_id, which, access.may_list(caller)))
