"""What the subcommands of `junior people` do."""

import asyncio
import logging
import sys
from collections.abc import Mapping

from junior import settings
from junior.contract import ChangePerson, Person, PersonChanged, PersonFilter, PersonPage, wire
from junior.contract.base import storable
from junior.errors import Invalid, SetupError
from junior.github import client as github
from junior.github import linking
from junior.observability import logs
from junior.plugins import catalogue
from junior.plugins.oauth.connections import Connections
from junior.store.access import TERMINAL
from junior.store.conversations.conversations import NotFound
from junior.store.db import Database, Page, Session
from junior.store.github import accounts
from junior.store.people import admins, roster
from junior_api.actions import people
from junior_cli import columns, filters, sanitize


def show(flags: Mapping[str, str | None], *, as_json: bool) -> None:
    wanted = filters.parse(PersonFilter, flags)

    def read(session: Session) -> list[Person]:
        pages = [people.page(session, TERMINAL, Page(1000), wanted)]
        while cursor := pages[-1].next_cursor:
            pages.append(people.page(session, TERMINAL, Page(1000, cursor), wanted))
        return sorted((person for page in pages for person in page.items), key=people.label)

    with Database.open(settings.load().database_url) as database:
        found = asyncio.run(database.read(read))
    head = ("ID", "EMAIL", "RIGHTS", "STATUS", "NAME")
    print(wire.dumps(PersonPage(items=found)) if as_json else columns.table(head, map(_cells, found)))


def change(typed: str, *, admin: bool | None = None, disabled: bool | None = None, create: bool | None = None) -> None:
    """`create` is None for a command that has no --new."""
    configured, named = settings.load(), storable(typed.strip())
    logs.configure(logging.WARNING)

    def write(session: Session) -> tuple[PersonChanged, bool]:
        had_admin = bool(admins.person_ids(session))
        changed = _change(session, named, ChangePerson(admin=admin, disabled=disabled, create=create))
        return changed, had_admin and not admins.person_ids(session)

    with Database.open(configured.database_url) as database:
        changed, was_last_admin = database.transact(write)
        try:  # the app is read only now, so that a broken plugin cannot keep anyone in
            if changed.ended and changed.ended.connections:
                connections = Connections(database, configured, catalogue.load().plugins)
                changed = asyncio.run(people.revoke_connections(connections, changed))
        finally:
            print(sanitize.line(people.describe(changed)), flush=True)
    if was_last_admin:
        print("No admin is left. To make one, run: junior people promote EMAIL", file=sys.stderr)


def link(typed: str, login: str | None, *, create: bool | None = None) -> None:
    """Without `login`, unlink. The API has no such route, since an admin could then act as anyone."""
    configured = settings.load()

    def write(session: Session) -> str:
        person = _change(session, storable(typed.strip()), ChangePerson(create=create)).person
        if user is None:
            accounts.unlink(session, person.person_id, None)
            return f"{people.label(person)} has no GitHub account linked."
        if person.disabled_at or person.standing:
            raise Invalid(f"{people.label(person)} is no full, active member of the team.")
        accounts.link(session, person.person_id, user.id, user.login, None)
        return f"{people.label(person)} is {user.login} on GitHub."

    try:
        name = None if login is None else login.strip().removeprefix("@")
        user = None if name is None else asyncio.run(linking.by_login(github.require(configured), name))
        with Database.open(configured.database_url) as database:
            print(sanitize.line(database.transact(write)))
    except (Invalid, github.GithubError) as error:
        raise SetupError(str(error)) from None


def _change(session: Session, named: str, asked: ChangePerson) -> PersonChanged:
    try:
        return people.change(session, TERMINAL, named, asked)
    except NotFound:
        hint = " If they have not used Junior yet, add --new." if asked.create is False and "@" in named else ""
        raise SetupError(f"{roster.unknown(session, named)} Nothing was changed.{hint}") from None
    except Invalid as error:
        raise SetupError(str(error).replace("person: That", ascii(named))) from None


def _cells(person: Person) -> tuple[str, ...]:
    status = "disabled" if person.disabled_at else person.standing or "active"
    return person.person_id, person.email or "", "admin" if person.admin else "member", status, person.name or ""
