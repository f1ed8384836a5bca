"""API tokens. Only their hashes are stored."""

import hashlib
import secrets

import sqlalchemy as sa

from junior.contract import TokenRecord
from junior.store.db import Session, ids, rows
from junior.store.people import people
from junior.store.tables import TokenRow

_IS_LIVE = TokenRow.revoked_at.is_(None)
_FROM_LINK = "Admin rights, from a login link"


def create(session: Session, email: str, *, admin: bool = False) -> str:
    token, _ = add(session, people.with_email(session, email).person_id, admin=admin)
    return token


def add(session: Session, person_id: str, *, admin: bool, name: str | None = None) -> tuple[str, TokenRecord]:
    token = f"jr_{secrets.token_urlsafe(32)}"
    record = TokenRecord(
        token_id=ids.new("k"), person_id=person_id, name=name, digest=digest(token), admin=admin, created_at=session.now
    )
    return token, rows.insert(session, record)


def find(session: Session, token: str) -> TokenRecord | None:
    """The record of a token that still works."""
    return rows.find(session, TokenRecord, TokenRow.digest == digest(token), _IS_LIVE)


def is_admin(session: Session, person_id: str) -> bool:
    """Whether a person holds an admin's token, which is what makes them an admin."""
    return rows.exists(session, TokenRow.admin, is_live_for(person_id))


def has_admin(session: Session) -> bool:
    return rows.exists(session, TokenRow.admin, _IS_LIVE)


def make_admin(session: Session, person_id: str) -> None:
    """Give them an admin's token that nobody is shown. It is listed, and revoking it takes the rights away."""
    if not rows.find(session, TokenRecord, is_live_for(person_id), TokenRow.admin, TokenRow.name == _FROM_LINK):
        add(session, person_id, admin=True, name=_FROM_LINK)


def list_all(session: Session) -> list[TokenRecord]:
    return rows.where(session, TokenRecord, order_by=[TokenRow.created_at])


def revoke(session: Session, token_or_id: str) -> TokenRecord | None:
    record = find(session, token_or_id) or rows.get(session, TokenRecord, token_or_id)
    return record and rows.update(session, record, revoked_at=record.revoked_at or session.now)


def revoke_all(session: Session, person_id: str) -> None:
    rows.update_where(session, {TokenRow.revoked_at: session.now}, is_live_for(person_id))


def is_live_for(person_id: str | None) -> sa.ColumnElement[bool]:
    return (TokenRow.person_id == person_id) & _IS_LIVE


def digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
