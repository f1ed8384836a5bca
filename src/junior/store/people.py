"""People, and the Actors that stand for them."""

from collections.abc import Iterable

import sqlalchemy as sa

from junior.contract import Actor, PersonRecord
from junior.store import ids, rows
from junior.store.session import Session

_ALL = rows.table(PersonRecord)
_BY_EMAIL = _ALL.select().where(_ALL.c.email == sa.bindparam("email"))
_BY_IDS = _ALL.select().where(_ALL.c.person_id.in_(sa.bindparam("ids", expanding=True)))


def with_email(session: Session, email: str) -> PersonRecord:
    """The person who has this confirmed address, made if Junior has not met them."""
    rows.insert_if_new(session, PersonRecord(person_id=ids.new("p"), email=email.lower(), created_at=session.now))
    [person] = rows.select(session, PersonRecord, _BY_EMAIL, email=email.lower())
    return person


def as_actor(person: PersonRecord) -> Actor:
    return Actor(person_id=person.person_id, email=person.email, name=person.name)


def actor(session: Session, person_id: str | None) -> Actor | None:
    person = rows.get(session, PersonRecord, person_id) if person_id else None
    return as_actor(person) if person else None


def actors(session: Session, person_ids: Iterable[str | None]) -> dict[str | None, Actor]:
    """The Actors of many rows, in one query."""
    wanted = list({person_id for person_id in person_ids if person_id})
    found = rows.select(session, PersonRecord, _BY_IDS, ids=wanted) if wanted else []
    return {person.person_id: as_actor(person) for person in found}
