"""Whether a person is among those whom the policy names: by address, by group, or by Slack user group."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from junior.contract import PersonRecord, SlackGroupRecord, SlackUserRecord
from junior.policy import rules
from junior.store.db import Session, rows
from junior.store.people import admins
from junior.store.slack import accounts, channels
from junior.store.tables import PersonRow, SlackGroupRow, SlackUserRow


@dataclass(frozen=True)
class Named:
    """Whom some names of the policy stand for."""

    person_ids: list[str]
    """The team's active members among them."""
    unmet: list[str]
    """The addresses and Slack user ids of which Junior has no person yet."""
    has_terminal: bool


def includes(
    session: Session, names: Iterable[str], person_id: str | None, *, admin: bool, however_old: bool = False
) -> bool:
    """Whether the names take in a person. With no person, `admin` says that it is the terminal.

    A Slack user group counts only while Slack has lately confirmed it, unless `however_old` is set.
    """
    named = rules.expanded(session.policy, names)
    if admin and rules.ADMINS in named:
        return True
    if person_id is None:
        return admin and rules.TERMINAL in named
    return not named.isdisjoint(own_names(session, [person_id], named, however_old=however_old)[person_id])


def own_names(
    session: Session, person_ids: Sequence[str], named: Iterable[str], *, however_old: bool
) -> defaultdict[str, set[str]]:
    """By person id, each one's address and those Slack user groups of `named` that they are in."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    emails = sa.select(PersonRow.person_id, PersonRow.email).where(rows.roughly_in(PersonRow.person_id, person_ids))
    for person_id, email in session.connection.execute(emails):
        names[person_id].add(email or "")
    if group_ids := rules.slack_group_ids(session.policy, named):
        is_theirs = rows.roughly_in(SlackUserRow.person_id, person_ids)
        links = session.connection.execute(
            sa.select(SlackUserRow.user_id, SlackUserRow.person_id).where(is_theirs)
        ).all()
        for group_id in group_ids:
            user_ids = slack_user_ids(session, [group_id], however_old=however_old)
            for person_id in (person_id for user_id, person_id in links if user_id in user_ids):
                names[person_id].add(rules.SLACK_GROUP + group_id.lower())
    return names


def resolve(session: Session, names: Iterable[str]) -> Named:
    """List those whom the names stand for, by Slack's last word on its groups. Only `includes` decides on access."""
    named = rules.expanded(session.policy, names)
    emails = {name for name in named if "@" in name}
    user_ids = slack_user_ids(session, rules.slack_group_ids(session.policy, named), however_old=True)
    links = rows.where(session, SlackUserRecord, SlackUserRow.user_id.in_(user_ids))
    person_ids = [*(link.person_id for link in links), *(admins.person_ids(session) if rules.ADMINS in named else [])]
    found = rows.where(session, PersonRecord, PersonRow.email.in_(emails) | PersonRow.person_id.in_(person_ids))
    enabled = {person.person_id for person in found if not person.disabled_at}
    met = {*(person.email for person in found), *(link.user_id for link in links)}
    return Named(
        person_ids=sorted(enabled.difference(accounts.non_members(session, enabled))),
        unmet=[name for name in (*sorted(emails), *sorted(user_ids)) if name not in met],
        has_terminal=not named.isdisjoint(rules.BUILT_IN_NAMES),
    )


def slack_user_ids(session: Session, group_ids: Collection[str], *, however_old: bool = False) -> set[str]:
    found = rows.where(session, SlackGroupRecord, SlackGroupRow.group_id.in_(group_ids))
    trusted = (group for group in found if however_old or group.confirmed_at > session.now - channels.TRUSTED_FOR)
    return {user_id for group in trusted for user_id in group.user_ids}


def confirm_slack_group(session: Session, group_id: str, user_ids: Collection[str], asked_at: datetime) -> None:
    """Store a Slack user group's members, unless Slack has since been asked again."""
    group = SlackGroupRecord(group_id=group_id, user_ids=sorted(user_ids), confirmed_at=asked_at)
    if not rows.insert_if_new(session, group):
        is_older = (SlackGroupRow.group_id == group_id) & (SlackGroupRow.confirmed_at < asked_at)
        rows.update_where(
            session, {SlackGroupRow.user_ids: group.user_ids, SlackGroupRow.confirmed_at: asked_at}, is_older
        )


def unconfirmed_since(session: Session, group_ids: Collection[str], time: datetime) -> list[str]:
    """Those of the Slack user groups that Slack has not been asked about since then."""
    is_fresh = SlackGroupRow.group_id.in_(group_ids) & (SlackGroupRow.confirmed_at > time)
    return sorted(set(group_ids).difference(rows.scalars(session, SlackGroupRow.group_id, is_fresh)))


def remove_slack_users(session: Session, group_id: str, user_ids: Collection[str]) -> None:
    if group := rows.get(session, SlackGroupRecord, group_id):
        rows.update(session, group, user_ids=[each for each in group.user_ids if each not in user_ids])
