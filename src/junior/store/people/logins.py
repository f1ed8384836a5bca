"""Browsers that are logged in, and the links that log them in. Only hashes are stored, so no key is needed."""

import secrets
from datetime import timedelta

import sqlalchemy as sa
from pydantic import ValidationError

from junior.contract import Email, LoginLinkRecord, LoginRecord, wire
from junior.errors import Invalid
from junior.store import access, audit
from junior.store.access import Caller
from junior.store.db import Session, rows
from junior.store.people import admins, people, tokens
from junior.store.tables import AuthorizationCodeRow, LoginLinkRow, LoginRow

LIFETIME = timedelta(days=14)
LINK_MINUTES = 15


def begin(session: Session, person_id: str, way: str) -> str:
    """Log a person in, and return the browser's cookie. `way` is for the audit log. Raises `NotMember`."""
    access.hold(session, Caller(person_id, admin=False))
    rows.delete_where(session, LoginRow, LoginRow.expires_at <= session.now)
    cookie = f"jrc_{secrets.token_urlsafe(32)}"
    login = LoginRecord(
        digest=tokens.digest(cookie), person_id=person_id, created_at=session.now, expires_at=session.now + LIFETIME
    )
    rows.insert(session, login)
    audit.add(session, "login.started", person_id, person_id=person_id, detail=way)
    return cookie


def caller(session: Session, cookie: str) -> Caller | None:
    login = rows.get(session, LoginRecord, tokens.digest(cookie))
    if login is None or login.expires_at <= session.now:
        return None
    return access.caller(session, login.person_id)


def end(session: Session, cookie: str) -> None:
    statement = sa.delete(LoginRow).where(LoginRow.digest == tokens.digest(cookie), LoginRow.expires_at > session.now)
    if person_id := session.connection.scalar(statement.returning(LoginRow.person_id)):
        audit.add(session, "login.ended", person_id, person_id=person_id)


def end_all(session: Session, person_id: str, actor_id: str | None, cause: str) -> int:
    """Log a person out everywhere, delete their unused links and consents, and return the number of browsers."""
    rows.delete_where(session, AuthorizationCodeRow, AuthorizationCodeRow.person_id == person_id)
    rows.delete_where(session, LoginLinkRow, LoginLinkRow.person_id == person_id)
    ended = rows.delete_where(session, LoginRow, LoginRow.person_id == person_id, LoginRow.expires_at > session.now)
    for _ in range(ended):
        audit.add(session, "login.ended", actor_id, person_id=person_id, detail=cause)
    return ended


def add_link(
    session: Session, base_url: str, person_id: str | None, actor_id: str | None = None, *, admin: bool = False
) -> str:
    """Make a login link. Without a person it is for the first admin, and works only while there is no admin."""
    if person_id and people.lock(session, person_id).disabled_at:
        raise access.NotMember(access.DISABLED, person_id)
    rows.delete_where(session, LoginLinkRow, LoginLinkRow.expires_at <= session.now)
    code = f"jrl_{secrets.token_urlsafe(32)}"
    expires_at = session.now + timedelta(minutes=LINK_MINUTES)
    rows.insert(
        session, LoginLinkRecord(digest=tokens.digest(code), person_id=person_id, admin=admin, expires_at=expires_at)
    )
    audit.add(session, "login.link_created", actor_id, person_id=person_id, detail="admin" if admin else None)
    return f"{base_url}/login/link?code={code}"


def find_link(session: Session, code: str) -> LoginLinkRecord | None:
    """The link with that code, if it still works."""
    link = rows.get(session, LoginLinkRecord, tokens.digest(code))
    if link is None or link.expires_at <= session.now or (link.person_id is None and admins.person_ids(session)):
        return None
    return link


def use_link(session: Session, code: str, email: str) -> str | None:
    """Spend a link, and return the id of the person to log in, or None. Only the first admin's link reads `email`."""
    if not (link := find_link(session, code)):
        return None
    if link.person_id:  # before the link's row, as disabling and demoting lock them
        people.lock(session, link.person_id)
    # All the first admin's links go at once, so that of two browsers which race, one finds its own gone.
    spent = LoginLinkRow.digest == link.digest if link.person_id else LoginLinkRow.person_id.is_(None)
    statement = sa.delete(LoginLinkRow).where(spent).returning(LoginLinkRow.digest, LoginLinkRow.admin)
    makes_admin = dict(session.connection.execute(statement).tuples().all()).get(link.digest)
    if makes_admin is None:
        return None
    person_id = link.person_id or _create_first_admin(session, email)
    if makes_admin:
        admins.promote(session, people.lock(session, person_id), None, "by a login link")
    return person_id


def _create_first_admin(session: Session, email: str) -> str:
    """Create the first admin. The address is unconfirmed, so a known one is refused: it opens private Conversations."""
    try:
        wire.adapter(Email).validate_python(email)
    except ValidationError:
        raise Invalid("email: That is not an email address.") from None
    if people.find(session, email):
        raise Invalid("email: Junior already knows that person. To log in as them, run: junior login EMAIL --admin")
    return people.with_email(session, email).person_id
