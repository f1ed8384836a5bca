"""Who is asking: a member, an admin, an outsider, the terminal or nobody."""

from dataclasses import dataclass

from junior.contract import (
    PersonRecord,
    Standing,
)
from junior.policy import rules
from junior.store.db import Session, rows
from junior.store.people import admins, people
from junior.store.slack import accounts


@dataclass(frozen=True)
class Caller:
    """A member of the team, or the user of the terminal, who is an admin and no person. Get one from `caller`."""

    person_id: str | None
    admin: bool
    outsider: bool = False
    """A guest, or someone of another organisation. Only `asker` gives one, and only the policy lets them act."""
    may_decide: bool = True
    """False for an MCP client and a read-only token, which approve no call and are given no server's link."""


TERMINAL = Caller(None, admin=True)
NOBODY = Caller(None, admin=False)
"""The caller of a wake that has no Actor."""

DISABLED = "An admin has disabled your access to Junior."


class Forbidden(Exception):
    """The caller may not do that. The message says who may."""


class NotMember(Forbidden):
    """The person is not a full, active member of the team, and may do nothing at all."""

    def __init__(self, cause: str, person_id: str) -> None:
        super().__init__(cause)
        self.person_id = person_id


def caller(session: Session, person_id: str, *, admin: bool | None = None) -> Caller:
    """A person as a caller. Pass `admin` for a token, which has its own rights. Raises `NotMember`."""
    return _member(session, person_id, _standing(session, person_id), admin)


def hold(session: Session, known: Caller) -> Caller:
    """Check a caller again under their row's lock, before making what outlasts a request. Raises `NotMember`.

    They may have been disabled or demoted since the request began, and what it makes would escape that.
    """
    if known.person_id is None:
        return known
    people.lock(session, known.person_id)
    return caller(session, known.person_id, admin=None if known.admin else False)


def asker(session: Session, asker_id: str) -> Caller:
    """Someone whom a Turn works for, who may also be an outsider or the terminal. Raises `NotMember`."""
    if asker_id == rules.TERMINAL:
        return TERMINAL
    if (standing := _standing(session, asker_id)) in ("guest", "outsider"):
        return Caller(asker_id, admin=False, outsider=True)
    return _member(session, asker_id, standing, None)


def _member(session: Session, person_id: str, standing: Standing, admin: bool | None) -> Caller:
    if cause := standing_refusal(standing):
        raise NotMember(cause, person_id)
    return Caller(person_id, admins.includes(session, person_id) if admin is None else admin)


def _standing(session: Session, person_id: str) -> Standing:
    if (person := rows.get(session, PersonRecord, person_id)) and person.disabled_at:
        raise NotMember(DISABLED, person_id)
    return accounts.non_members(session, [person_id]).get(person_id, "member")


def standing_refusal(standing: Standing) -> str | None:
    """Why someone of that standing may not use Junior, or None for one of the team's full, active members."""
    if standing == "member":
        return None
    kind = {"guest": "a guest's", "outsider": "from outside this workspace"}.get(standing, standing)
    return f"Junior works only for full members of this team, and your Slack account is {kind}."
