"""`junior login`, `junior logout`, and what `junior serve` says while there is no admin."""

import sys

from junior import settings
from junior.errors import SetupError
from junior.store.db import Database, Session
from junior.store.people import admins, logins, people
from junior_cli.tokens import enabled_person, parse_email

_DEFAULT_URL = "http://127.0.0.1:3000"
_LINK_TERMS = f"It works once, for {logins.LINK_MINUTES} minutes"


def print_link(email: str, *, admin: bool) -> None:
    checked, configured = parse_email(email), settings.load()

    def add(session: Session) -> str:
        person_id = enabled_person(session, checked)
        return logins.add_link(session, configured.junior_base_url or _DEFAULT_URL, person_id, admin=admin)

    with Database.open(configured.database_url) as database:
        print(database.transact(add), flush=True)
    elsewhere = "" if configured.junior_base_url else " If Junior is at another address, set JUNIOR_BASE_URL."
    print(f"{_LINK_TERMS}.{elsewhere}", file=sys.stderr)


def log_out(email: str) -> None:
    checked = parse_email(email)

    def end(session: Session) -> int:
        if not (person := people.find(session, checked)):
            raise SetupError(f"Junior knows nobody with the address {checked}")
        return logins.end_all(session, person.person_id, None, "junior logout")

    with Database.open(settings.load().database_url) as database:
        print(f"Browsers logged out: {database.transact(end)}. Tokens still work: see `junior token list`.")


def welcome(session: Session, base_url: str) -> str | None:
    """Say how to become the first admin, if there is none. Logs get copied, so only a terminal is given the link."""
    if admins.person_ids(session):
        return None
    if not sys.stderr.isatty():
        return "There is no admin yet. For a link to the dashboard, run: junior login EMAIL --admin"
    link = logins.add_link(session, base_url, None, admin=True)
    return f"Open this link to become the first admin. {_LINK_TERMS}:\n  {link}"
