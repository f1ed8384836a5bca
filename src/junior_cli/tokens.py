"""`junior token`."""

import sys

from pydantic import ValidationError

from junior import settings
from junior.contract import Email, TokenRecord, wire
from junior.contract.base import storable
from junior.errors import SetupError
from junior.store.db import Database, Session
from junior.store.people import admins, people, tokens
from junior_cli import columns


def parse_email(email: str) -> str:
    try:
        return str(wire.adapter(Email).validate_python(email.strip()))
    except ValidationError:
        raise SetupError(f"{email!a} is not an email address") from None


def enabled_person(session: Session, email: str) -> str:
    """The id of the person with that address, who is made if need be. Raises `SetupError` if they are disabled."""
    person = people.lock(session, people.with_email(session, email).person_id)
    if person.disabled_at:
        raise SetupError(f"{person.email} is disabled. To let them in again, run: junior people enable {person.email}")
    return person.person_id


def create(email: str, scope_names: list[str], *, admin: bool) -> None:
    checked = parse_email(email)
    if unknown := set(scope_names).difference(tokens.SCOPES):
        raise SetupError(f"{min(unknown)!a} is not a scope: use read or write")
    scopes = [scope for scope in tokens.SCOPES if scope in scope_names] or tokens.SCOPES
    with Database.open(settings.load().database_url) as database:
        token, _ = database.transact(
            lambda session: tokens.add(session, enabled_person(session, checked), None, admin=admin, scopes=scopes)
        )
    print(token)


def show() -> None:
    with Database.open(settings.load().database_url) as database:
        print(columns.table(("ID", "EMAIL", "RIGHTS", "CREATED", "REVOKED", "NAME"), database.transact(_lines)))


def revoke(token_or_id: str) -> None:
    def write(session: Session) -> tuple[TokenRecord, bool]:
        if (revoked := tokens.revoke(session, storable(token_or_id.strip()))) is None:
            raise SetupError("There is no such token: `junior token list` gives their ids")
        return revoked, revoked.admin and admins.includes(session, revoked.person_id)

    with Database.open(settings.load().database_url) as database:
        revoked, is_still_admin = database.transact(write)
    print(f"Revoked {revoked.token_id}.")
    if is_still_admin:
        print(
            f"Its person is still an admin. To end that, run: junior people demote {revoked.person_id}", file=sys.stderr
        )


def _lines(session: Session) -> list[tuple[str, ...]]:
    records = tokens.list_all(session)
    actors = people.actors(session, (record.person_id for record in records))
    return [
        (
            record.token_id,
            actors[record.person_id].email or record.person_id,
            tokens.rights(record),
            f"{record.created_at:%Y-%m-%d}",
            f"{record.revoked_at:%Y-%m-%d}" if record.revoked_at else "",
            record.name or "",
        )
        for record in records
    ]
