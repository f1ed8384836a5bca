"""People, and the Actors that stand for them."""

from collections.abc import Iterable

import sqlalchemy as sa

from junior.contract import Actor, PersonRecord
from junior.store.db import Session, ids, rows
from junior.store.tables import PersonRow


def with_email(session: Session, email: str) -> PersonRecord:
    """The person who has this confirmed address, made if Junior has not met them."""
    rows.insert_if_new(session, PersonRecord(person_id=ids.new("p"), email=email.lower(), created_at=session.now))
    [person] = rows.where(session, PersonRecord, PersonRow.email == email.lower())
    return person


def find(session: Session, email: str) -> PersonRecord | None:
    return rows.find(session, PersonRecord, PersonRow.email == email.lower())


def named(session: Session, id_or_email: str) -> PersonRecord | None:
    return find(session, id_or_email) if "@" in id_or_email else get(session, id_or_email)


def lock(session: Session, person_id: str) -> PersonRecord:
    """Lock a person's row. Disabling does so first, so it ends all that was made under this lock."""
    statement = sa.select(PersonRow).where(PersonRow.person_id == person_id)
    [person] = rows.select(session, PersonRecord, statement.with_for_update(key_share=True))
    return person


def as_actor(person: PersonRecord) -> Actor:
    return Actor(person_id=person.person_id, email=person.email, name=person.name, timezone=person.timezone)


def name(actor: Actor) -> str:
    return actor.name or actor.email or actor.person_id


def get(session: Session, person_id: str | None) -> PersonRecord | None:
    return rows.get(session, PersonRecord, person_id) if person_id else None


def actor(session: Session, person_id: str | None) -> Actor | None:
    person = get(session, person_id)
    return as_actor(person) if person else None


def actors(session: Session, person_ids: Iterable[str | None]) -> dict[str | None, Actor]:
    """The Actors of many rows, in one query."""
    wanted = {person_id for person_id in person_ids if person_id}
    found = rows.where(session, PersonRecord, PersonRow.person_id.in_(wanted)) if wanted else []
    return {person.person_id: as_actor(person) for person in found}
