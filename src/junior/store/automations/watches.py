"""Watches. An expired one is ignored, and is deleted when its Conversation is purged."""

from collections.abc import Collection

import sqlalchemy as sa
import structlog

from junior.contract import WatchRecord
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Session, formats, paging, rows
from junior.store.tables import WatchRow

log = structlog.get_logger(__name__)


def following(session: Session, resources: Collection[str]) -> list[WatchRecord]:
    found, bad = rows.select_valid(session, WatchRecord, sa.select(WatchRow).where(WatchRow.resource.in_(resources)))
    for cause in bad:
        formats.require_newest(session, rows.BadRecord(cause))
        log.error("A Watch could not wake its Conversation", cause=cause)
    return sorted((watch for watch in found if watch.expires_at > session.now), key=lambda watch: watch.created_at)


def of_conversation(session: Session, conversation_id: str) -> list[WatchRecord]:
    return rows.where(session, WatchRecord, _is_live_in(session, conversation_id), order_by=[WatchRow.created_at])


def with_expired(session: Session, conversation_id: str) -> list[WatchRecord]:
    return rows.where(session, WatchRecord, WatchRow.conversation_id == conversation_id, order_by=[WatchRow.created_at])


def count(session: Session, conversation_id: str) -> int:
    return rows.count(session, _is_live_in(session, conversation_id))


def page(session: Session, conversation_id: str, asked: paging.Page) -> tuple[list[WatchRecord], str | None]:
    return paging.by_time(session, WatchRecord, asked, WatchRow.created_at, _is_live_in(session, conversation_id))


def readable_page(session: Session, caller: Caller, asked: paging.Page) -> tuple[list[WatchRecord], str | None]:
    readable = access.may_read_id(caller, WatchRow.conversation_id)
    return paging.by_time(session, WatchRecord, asked, WatchRow.created_at, WatchRow.expires_at > session.now, readable)


def end(session: Session, resource: str) -> None:
    """Let a resource's Watches expire. Their rows stay, since the people behind a last wake are still to be checked."""
    is_live = WatchRow.expires_at > session.now
    rows.update_where(session, {WatchRow.expires_at: session.now}, WatchRow.resource == resource, is_live)


def creators(session: Session, conversation_id: str) -> set[str | None]:
    """The people who made a Conversation's Watches. One that has expired counts, since its last wake may still wait."""
    return set(rows.scalars(session, WatchRow.creator_id, WatchRow.conversation_id == conversation_id))


def _is_live_in(session: Session, conversation_id: str) -> sa.ColumnElement[bool]:
    return (WatchRow.conversation_id == conversation_id) & (WatchRow.expires_at > session.now)
