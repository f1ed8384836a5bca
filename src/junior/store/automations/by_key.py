"""Finds an Event or a dispatch by its idempotency key."""

from junior.contract import DispatchRecord, EventRecord
from junior.store.db import Session, rows
from junior.store.tables import DispatchRow, EventRow


def event(session: Session, key: str) -> EventRecord | None:
    return rows.find(session, EventRecord, EventRow.key == key)


def dispatch(session: Session, plugin: str, key: str) -> DispatchRecord | None:
    return rows.find(session, DispatchRecord, DispatchRow.plugin == plugin, DispatchRow.key == key)
