"""Lets one process of many do a periodic job."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import ChoreRecord
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.tables import ChoreRow


def claim(session: Session, name: str, hold_for: timedelta, *, first_in: timedelta = timedelta()) -> bool:
    """Claim a job that is due, so that no other process runs it for `hold_for`. False if it is not due."""
    rows.insert_if_new(session, ChoreRecord(name=name, due_at=session.now + first_in))
    return postpone(session, name, hold_for, ChoreRow.due_at <= session.now)


def postpone(session: Session, name: str, by: timedelta, *only_if: sa.ColumnElement[bool]) -> bool:
    return rows.update_where(session, {ChoreRow.due_at: session.now + by}, ChoreRow.name == name, *only_if) == 1
