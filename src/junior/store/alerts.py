"""Raises alerts: what admins and approvers are to be told. Slack's `outbound.alerts` tells them."""

from collections.abc import Sequence
from typing import Unpack

from junior.contract import AlertRecord
from junior.store.db import Session, rows, signals
from junior.store.tables import AlertFields, AlertRow


def add(session: Session, key: str, text: str, path: str, to: Sequence[str], /, **fields: Unpack[AlertFields]) -> bool:
    """Raise an alert for the people whom the policy calls `to`. False if there is one with that key already."""
    required = AlertFields(key=key, text=text, path=path, recipients=list(to))
    alert = AlertRecord.model_validate(fields | required | {"created_at": session.now, "due_at": session.now})
    if is_new := rows.insert_if_new(session, alert):
        session.after_commit(signals.ALERT_RAISED, key)
    return is_new


def due_item_ids(session: Session) -> set[str | None]:
    """The review items whose approvers are still to be told."""
    return set(rows.scalars(session, AlertRow.item_id, AlertRow.due_at.is_not(None)))
