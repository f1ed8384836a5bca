"""Who is an admin: a person who was promoted, or who holds an admin's token. Demoting takes both away."""

import sqlalchemy as sa

from junior.contract import PersonRecord
from junior.store import audit
from junior.store.db import Prepared, Session, rows, statements
from junior.store.people import people, tokens
from junior.store.tables import LoginLinkRow, PersonRow, TokenRow

IS_ADMIN = PersonRow.promoted_at.is_not(None) | sa.exists().where(
    TokenRow.person_id == PersonRow.person_id, TokenRow.admin, TokenRow.revoked_at.is_(None)
).correlate_except(TokenRow)
"""As SQL, for a row of the table of people. Whoever is disabled or leaves the team is demoted."""

_INCLUDES = Prepared(sa.select(sa.exists().where(PersonRow.person_id == sa.bindparam("id"), IS_ADMIN)))

_UNSHOWN_TOKEN = "Admin rights, from a login link"
"""Format 1 had no promotion, and stored a token of this name in its place. Nobody was given its secret."""


def includes(session: Session, person_id: str) -> bool:
    return bool(statements.scalar(session, _INCLUDES, {"id": person_id}))


def person_ids(session: Session) -> list[str]:
    return rows.scalars(session, PersonRow.person_id, IS_ADMIN, order_by=[PersonRow.person_id])


def lock(session: Session) -> None:
    """Make changes to people wait for each other, so that two admins cannot each demote the other."""
    statement = sa.select(PersonRow.person_id).where(IS_ADMIN).order_by(PersonRow.person_id)
    session.connection.execute(statement.with_for_update(key_share=True))


def promote(session: Session, person: PersonRecord, actor_id: str | None, cause: str | None = None) -> None:
    if person.promoted_at is None:
        rows.update(session, person, promoted_at=session.now)
        audit.add(session, "person.promoted", actor_id, person_id=person.person_id, detail=cause)


def demote(session: Session, person_id: str, actor_id: str | None, cause: str | None = None) -> None:
    """Take an admin's rights from a person, their tokens and their unused links. Those go on working as a member's."""
    person = people.lock(session, person_id)
    rows.update_where(session, {LoginLinkRow.admin: False}, LoginLinkRow.person_id == person_id)
    if includes(session, person_id):
        theirs = tokens.is_live_for(person_id) & TokenRow.admin
        rows.update(session, person, promoted_at=None)
        tokens.revoke_where(session, theirs & (TokenRow.name == _UNSHOWN_TOKEN), actor_id, cause)
        rows.update_where(session, {TokenRow.admin: False}, theirs)
        audit.add(session, "person.demoted", actor_id, person_id=person_id, detail=cause)
