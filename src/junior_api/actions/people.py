"""Lists people, and changes what they may do, for the API, the dashboard and the terminal alike."""

from collections.abc import Sequence

from pydantic import ValidationError

from junior.automations import departures
from junior.contract import (
    ChangePerson,
    Email,
    Offboarding,
    Person,
    PersonChanged,
    PersonFilter,
    PersonPage,
    PersonRecord,
    wire,
)
from junior.errors import Invalid
from junior.plugins.oauth import revocation
from junior.plugins.oauth.connections import Connections
from junior.store import access, audit
from junior.store.access import Caller
from junior.store.conversations.conversations import NotFound
from junior.store.db import Page, Session, rows
from junior.store.github import accounts as github_accounts
from junior.store.people import admins, people, roster
from junior.store.slack import accounts

_NOUNS = {
    "logins": "login",
    "tokens": "token",
    "connections": "connection",
    "watches": "Watch",
    "turns": "Turn",
    "approvals": "open approval",
}


def page(session: Session, caller: Caller, asked: Page, wanted: PersonFilter) -> PersonPage:
    access.require(session, caller, access.Administer())
    records, cursor = roster.page(session, asked, wanted)
    return PersonPage(items=_views(session, records), next_cursor=cursor)


def change(session: Session, caller: Caller, id_or_email: str, asked: ChangePerson) -> PersonChanged:
    """Change a person. Follow the commit with `revoke_connections`. Raises `NotFound` for an unknown one."""
    access.require(session, caller, access.Administer())
    admins.lock(session)
    access.require(session, access.hold(session, caller), access.Administer())
    person = people.lock(session, _find(session, id_or_email.strip(), create=bool(asked.create)).person_id)
    # The terminal can always make another admin, and may have to shut the last one out.
    if (asked.disabled or asked.admin is False) and caller != access.TERMINAL and _is_last_admin(session, person):
        raise Invalid("That is the last admin. Make someone else an admin first.")
    if asked.disabled is False and person.disabled_at:
        person = rows.update(session, person, disabled_at=None)
        audit.add(session, "person.enabled", caller.person_id, person_id=person.person_id)
    if asked.admin:
        if asked.disabled or person.disabled_at:
            raise Invalid("Someone who is disabled cannot be an admin. Enable them first.")
        if accounts.non_members(session, [person.person_id]):
            raise Invalid("Only a full, active member in Slack can be an admin.")
        admins.promote(session, person, caller.person_id)
    elif asked.admin is False:
        admins.demote(session, person.person_id, caller.person_id)
    ended = departures.disable(session, person.person_id, caller.person_id) if asked.disabled else None
    return PersonChanged(person=_views(session, [people.lock(session, person.person_id)])[0], ended=ended)


async def revoke_connections(connections: Connections, changed: PersonChanged) -> PersonChanged:
    """Revoke at the providers what disabling has removed. If this process dies first, a worker does it."""
    if not (changed.ended and changed.ended.connections):
        return changed
    outcome = await revocation.revoke_retired(connections.database, connections.settings, connections.plugins)
    return rows.changed(changed, revocation=outcome)


def label(person: Person) -> str:
    """Their address if they have one, since anyone can take another's name."""
    return person.email or person.name or person.person_id


def describe(changed: PersonChanged) -> str:
    """Say how a person now stands, and what was ended."""
    person = changed.person
    state = "disabled" if person.disabled_at else "an admin" if person.admin else "enabled, and not an admin"
    sentences = [f"{label(person)} is {state}."]
    if changed.ended:
        sentences.append(_tally(changed.ended))
    if changed.revocation == "revoked":
        sentences.append("Their connections were revoked at the providers.")
    elif changed.revocation:
        sentences.append(
            "Not every connection could be revoked at its provider: remove this app from their accounts there."
        )
    return " ".join(sentences)


def _tally(ended: Offboarding) -> str:
    gone = [_counted(number, noun) for name, noun in _NOUNS.items() if (number := vars(ended)[name])]
    sentences = [f"Ended: {', '.join(gone)}."] if gone else []
    if ended.tasks:
        sentences.append(f"Paused: {_counted(ended.tasks, 'task')}.")
    return " ".join(sentences) or "They had nothing to end."


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def _find(session: Session, id_or_email: str, *, create: bool) -> PersonRecord:
    if person := people.named(session, id_or_email):
        return person
    if not create:
        raise NotFound("person")
    try:
        return people.with_email(session, wire.adapter(Email).validate_python(id_or_email))
    except ValidationError:
        raise Invalid("person: That is not an email address.") from None


def _is_last_admin(session: Session, person: PersonRecord) -> bool:
    admin_ids = admins.person_ids(session)
    return set(admin_ids).difference(accounts.non_members(session, admin_ids)) == {person.person_id}


def _views(session: Session, records: Sequence[PersonRecord]) -> list[Person]:
    admin_ids = set(admins.person_ids(session))
    standings = accounts.non_members(session, [each.person_id for each in records])
    linked = github_accounts.of_people(session, [each.person_id for each in records])
    return [
        rows.convert(
            each,
            Person,
            admin=each.person_id in admin_ids,
            standing=standings.get(each.person_id),
            github_login=account.login if (account := linked.get(each.person_id)) else None,
        )
        for each in records
    ]
