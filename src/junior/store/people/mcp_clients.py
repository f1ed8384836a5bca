"""The programs that may ask people for a token to the MCP server. Anyone can register one, so they are bounded."""

from datetime import timedelta

import sqlalchemy as sa

from junior.contract import McpClientRecord
from junior.store.db import Session, ids, rows
from junior.store.tables import McpClientRow, TokenRow

MAX_UNAPPROVED = 1000

_UNAPPROVED_LIFETIME = timedelta(days=1)
_UNUSED_LIFETIME = timedelta(days=90)
"""An editor keeps its id, and comes back with it after its token has been revoked or has lapsed."""


def register(session: Session, name: str, redirect_uris: list[str]) -> McpClientRecord:
    _delete_unused(session)
    client = McpClientRecord(client_id=ids.new("mc"), name=name, redirect_uris=redirect_uris, created_at=session.now)
    return rows.insert(session, client)


def find(session: Session, client_id: str) -> McpClientRecord | None:
    return rows.get(session, McpClientRecord, client_id)


def _delete_unused(session: Session) -> None:
    """At the limit the oldest make room. Refusing the newest would let one flood shut everyone out for a day."""
    is_unapproved = McpClientRow.approved_at.is_(None)
    newest_first = sa.select(McpClientRow.client_id).where(is_unapproved).order_by(McpClientRow.created_at.desc())
    is_surplus = McpClientRow.client_id.in_(newest_first.offset(MAX_UNAPPROVED - 1))
    is_stale = McpClientRow.created_at < session.now - _UNAPPROVED_LIFETIME
    rows.delete_where(session, McpClientRow, is_unapproved, is_surplus | is_stale)
    in_use = sa.select(TokenRow.client_id).where(TokenRow.client_id.is_not(None), TokenRow.revoked_at.is_(None))
    is_old = McpClientRow.approved_at < session.now - _UNUSED_LIFETIME
    rows.delete_where(session, McpClientRow, is_old, McpClientRow.client_id.not_in(in_use))
