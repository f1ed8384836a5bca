"""API tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Collection

import sqlalchemy as sa

from junior.contract import TokenRecord, TokenScope
from junior.store import audit
from junior.store.db import Session, ids, rows
from junior.store.people import people
from junior.store.tables import TokenRow

SCOPES: list[TokenScope] = ["read", "write"]

_IS_LIVE = TokenRow.revoked_at.is_(None)


def create(session: Session, email: str, *, admin: bool = False) -> str:
    """Make a token as the terminal."""
    token, _ = add(session, people.with_email(session, email).person_id, None, admin=admin)
    return token


def add(
    session: Session,
    person_id: str,
    actor_id: str | None,
    *,
    admin: bool,
    name: str | None = None,
    scopes: Collection[TokenScope] = SCOPES,
    client_id: str | None = None,
) -> tuple[str, TokenRecord]:
    """Make a token. `write` brings `read` with it, since whoever can ask Junior can have it read for them."""
    token, held = f"jr_{secrets.token_urlsafe(32)}", SCOPES if "write" in scopes else SCOPES[:1]
    is_limited = client_id is not None or held != SCOPES
    record = TokenRecord(
        token_id=ids.new("k"),
        person_id=person_id,
        name=name,
        digest=scoped_digest(token) if is_limited else digest(token),
        admin=admin,
        created_at=session.now,
        scopes=held if is_limited else None,
        client_id=client_id,
    )
    audit.add(session, "token.created", actor_id, person_id=person_id, object_id=record.token_id, detail=rights(record))
    return token, rows.insert(session, record)


def find(session: Session, token: str) -> TokenRecord | None:
    """The record of a token that is not revoked. An MCP client's may have expired."""
    record = rows.find(session, TokenRecord, TokenRow.digest.in_([digest(token), scoped_digest(token)]), _IS_LIVE)
    # An export by an earlier release drops the scopes, and must not make a full token of a limited one.
    return record if record and (record.scopes or record.digest == digest(token)) else None


def scopes(record: TokenRecord) -> list[TokenScope]:
    return record.scopes or SCOPES


def may_write(record: TokenRecord) -> bool:
    return "write" in scopes(record)


def rights(record: TokenRecord) -> str:
    """What a token may do, in a few words."""
    holder = "MCP client" if record.client_id else "admin" if record.admin else "member"
    return holder if may_write(record) else f"{holder}, read only"


def list_all(session: Session) -> list[TokenRecord]:
    return rows.where(session, TokenRecord, order_by=[TokenRow.created_at])


def revoke(session: Session, token_or_id: str, actor_id: str | None = None) -> TokenRecord | None:
    if record := find(session, token_or_id) or rows.get(session, TokenRecord, token_or_id):
        revoke_where(session, TokenRow.token_id == record.token_id, actor_id)
    return record


def revoke_where(session: Session, which: rows.Condition, actor_id: str | None, cause: str | None = None) -> int:
    """Revoke those that still work, and return their number."""
    statement = sa.update(TokenRow).where(which, _IS_LIVE).values({TokenRow.revoked_at: session.now})
    revoked = session.connection.execute(statement.returning(TokenRow.token_id, TokenRow.person_id)).all()
    for token_id, person_id in revoked:
        audit.add(session, "token.revoked", actor_id, person_id=person_id, object_id=token_id, detail=cause)
    return len(revoked)


def is_live_for(person_id: str | None) -> sa.ColumnElement[bool]:
    return (TokenRow.person_id == person_id) & _IS_LIVE


def digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def scoped_digest(token: str) -> str:
    """Another hash for a limited token. A release that knows no scopes would give it every right, if it found it."""
    return hashlib.blake2s(token.encode(errors="replace")).hexdigest()
