"""Which GitHub account is which person's."""

from collections.abc import Collection

from junior.contract import GithubUserRecord
from junior.errors import Invalid
from junior.store import audit
from junior.store.db import Session, rows
from junior.store.people import people
from junior.store.tables import GithubUserRow


def link(session: Session, person_id: str, user_id: int, login: str, actor_id: str | None) -> None:
    """Link an account to a person, in place of the one that they had. Raises `Invalid` if it is another person's."""
    people.lock(session, person_id)
    if (known := find(session, user_id)) and known.person_id == person_id:
        rows.update(session, known, login=login)
        return
    unlink(session, person_id, actor_id)
    if not rows.insert_if_new(session, GithubUserRecord(user_id=user_id, person_id=person_id, login=login)):
        raise Invalid(f"The GitHub account {login} is linked to someone else, who must unlink it first.")
    audit.add(session, "person.linked", actor_id, person_id=person_id, detail=f"GitHub account {login}")


def unlink(session: Session, person_id: str, actor_id: str | None) -> None:
    if known := of_person(session, person_id):
        rows.delete(session, known)
        audit.add(session, "person.unlinked", actor_id, person_id=person_id, detail=f"GitHub account {known.login}")


def find(session: Session, user_id: int) -> GithubUserRecord | None:
    return rows.get(session, GithubUserRecord, user_id)


def of_person(session: Session, person_id: str | None) -> GithubUserRecord | None:
    return rows.find(session, GithubUserRecord, GithubUserRow.person_id == person_id)


def of_people(session: Session, person_ids: Collection[str]) -> dict[str, GithubUserRecord]:
    found = rows.where(session, GithubUserRecord, GithubUserRow.person_id.in_(person_ids))
    return {each.person_id: each for each in found}


def linked(session: Session, user_ids: Collection[int]) -> set[int]:
    """Those of the accounts that are linked. Whoever leaves the team is unlinked."""
    return set(rows.scalars(session, GithubUserRow.user_id, GithubUserRow.user_id.in_(user_ids)))
