"""People, and the Actors that stand for them."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from junior.contract import Actor, PersonRecord, SlackUserRecord, Standing
from junior.store.db import ids, rows
from junior.store.db.session import Session
from junior.store.tables import PersonRow, SlackUserRow

_LINKS_OF = sa.select(SlackUserRow).where(SlackUserRow.person_id.in_(sa.bindparam("ids", expanding=True)))
_BY_EMAIL = sa.select(PersonRow).where(PersonRow.email == sa.bindparam("email"))
_BY_IDS = sa.select(PersonRow).where(PersonRow.person_id.in_(sa.bindparam("ids", expanding=True)))


def with_email(session: Session, email: str) -> PersonRecord:
    """The person who has this confirmed address, made if Junior has not met them."""
    rows.insert_if_new(session, PersonRecord(person_id=ids.new("p"), email=email.lower(), created_at=session.now))
    [person] = rows.select(session, PersonRecord, _BY_EMAIL, email=email.lower())
    return person


def find(session: Session, email: str) -> PersonRecord | None:
    return rows.first(session, PersonRecord, _BY_EMAIL, email=email.lower())


def of_slack_user(
    session: Session, user_id: str, *, email: str | None, name: str | None, timezone: str | None
) -> PersonRecord:
    """The person behind a Slack user. Give `email` only if it is confirmed, since it makes them that person.

    A person keeps their identity under a new address, unless that address is another person's already.
    """
    link = rows.get(session, SlackUserRecord, user_id)
    person = rows.get(session, PersonRecord, link.person_id) if link else None
    if email and person and not find(session, email) and len(slack_users(session, person.person_id)) == 1:
        person = rows.update(session, person, email=email.lower())
    elif email:
        person = with_email(session, email)
    person = person or rows.insert(session, PersonRecord(person_id=ids.new("p"), created_at=session.now))
    if link:
        rows.update(session, link, person_id=person.person_id)
    elif not rows.insert_if_new(session, SlackUserRecord(user_id=user_id, person_id=person.person_id)):
        return of_slack_user(session, user_id, email=email, name=name, timezone=timezone)  # another process met them
    return rows.update(session, person, name=name or person.name, timezone=timezone or person.timezone)


def slack_user_id(session: Session, person_id: str) -> str | None:
    """Of several, one that is not deactivated."""
    links = sorted(slack_users(session, person_id), key=lambda link: link.standing == "deactivated")
    return links[0].user_id if links else None


def slack_users(session: Session, person_id: str) -> list[SlackUserRecord]:
    return rows.select(session, SlackUserRecord, sa.select(SlackUserRow).where(SlackUserRow.person_id == person_id))


def non_members(session: Session, person_ids: Collection[str]) -> dict[str, Standing]:
    """Those whom Slack knows only as a guest, an outsider or deactivated. Someone with no Slack user is a member."""
    if not person_ids:
        return {}
    links = rows.select(session, SlackUserRecord, _LINKS_OF, ids=list(person_ids))
    members = {link.person_id for link in links if link.standing in (None, "member")}
    return {link.person_id: link.standing for link in links if link.standing and link.person_id not in members}


def as_actor(person: PersonRecord) -> Actor:
    return Actor(person_id=person.person_id, email=person.email, name=person.name, timezone=person.timezone)


def name(actor: Actor) -> str:
    return actor.name or actor.email or actor.person_id


def actor(session: Session, person_id: str | None) -> Actor | None:
    person = rows.get(session, PersonRecord, person_id) if person_id else None
    return as_actor(person) if person else None


def actors(session: Session, person_ids: Iterable[str | None]) -> dict[str | None, Actor]:
    """The Actors of many rows, in one query."""
    wanted = list({person_id for person_id in person_ids if person_id})
    found = rows.select(session, PersonRecord, _BY_IDS, ids=wanted) if wanted else []
    return {person.person_id: as_actor(person) for person in found}
