"""Tells admins and approvers of each alert by direct message: once each, whatever is interrupted.

One process claims an alert, and notes each post before it sends it. Whoever finds a note with no answer from Slack
looks in that direct message before posting again.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable
from datetime import UTC, datetime, timedelta

import structlog

from junior import periodic_jobs
from junior.contract import AlertRecord, SlackAlertPostRecord
from junior.policy import rules
from junior.settings import Settings
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.members.membership import Membership
from junior.slack.members.rechecks import Rechecks
from junior.slack.outbound.alert_post import AlertPost
from junior.store import access
from junior.store.conversations import review_items
from junior.store.db import Database, Session, rows, signals
from junior.store.people import groups
from junior.store.slack import accounts, alert_posts

log = structlog.get_logger(__name__)

_MAX_RECIPIENTS = 50
_GIVE_UP_AFTER = timedelta(days=1)
_MAX_BACK_OFF_SECONDS = 300


class _ClaimLost(Exception):
    """Another process has taken the alert over."""


@contextlib.asynccontextmanager
async def running(client: Client, database: Database, settings: Settings) -> AsyncIterator[None]:
    """Send the alerts that are due, one post at a time. Any number of processes may do so."""
    rechecks = Rechecks(Membership(client, database))

    async def sweep() -> None:
        for alert in await database.read(alert_posts.due):
            with contextlib.suppress(_ClaimLost):
                await _Sending(client, database, settings, rechecks, alert).run()

    async with periodic_jobs.sweeping(database, sweep, signals.ALERT_RAISED):
        yield


async def drop_due(database: Database) -> None:
    """Finish the alerts of a Junior that has no Slack. People then learn from the dashboard."""
    for alert in await database.read(alert_posts.due):
        await database.write(alert_posts.postpone, alert, None, background=True)


class _Sending:
    """One try at telling everyone of an alert. A failure with one person holds up no other."""

    def __init__(
        self, client: Client, database: Database, settings: Settings, rechecks: Rechecks, alert: AlertRecord
    ) -> None:
        self._client, self._database, self._settings, self._rechecks = client, database, settings, rechecks
        self._alert = alert
        self._failures: list[TransientError] = []

    async def run(self) -> None:
        await self._claim()
        age = datetime.now(UTC) - self._alert.created_at
        if age < _GIVE_UP_AFTER and await self._database.read(_is_current, self._alert):
            for person_id in await self._recipients():
                await self._attempt(self._tell(person_id))
        if self._failures:
            log.warning("Slack does not answer, so an alert waits", key=self._alert.key, cause=str(self._failures[0]))
            back_off = min(max(age.total_seconds(), self._settings.junior_retry_seconds), _MAX_BACK_OFF_SECONDS)
            seconds = max(back_off, *(each.retry_after for each in self._failures))
            await self._database.write(alert_posts.postpone, self._alert, seconds, background=True)
        else:
            await self._database.write(alert_posts.postpone, self._alert, None, background=True)

    async def _claim(self) -> None:
        """Take the alert, or keep it, for long enough that a post is answered or has timed out."""
        seconds = self._settings.junior_lease_seconds + self._settings.junior_slack_timeout_seconds
        if not (held := await self._database.write(alert_posts.postpone, self._alert, seconds, background=True)):
            raise _ClaimLost
        self._alert = held

    async def _attempt(self, work: Awaitable[object]) -> None:
        try:
            await work
        except TransientError as error:
            self._failures.append(error)
        except PermanentError as error:
            log.warning("Slack refuses a call that an alert needs", key=self._alert.key, cause=str(error))

    async def _recipients(self) -> list[str]:
        membership, names = self._rechecks.membership, self._alert.recipients
        for group_id in await membership.due_groups(rules.slack_group_ids(self._database.policy, names)):
            await self._attempt(membership.confirm_group(group_id))
        named = await self._database.read(groups.resolve, names)
        for name in named.unmet[: max(_MAX_RECIPIENTS - len(named.person_ids), 0)]:
            if not self._failures:  # or each would wait out the same outage
                await self._attempt(membership.meet(name))
        return (await self._database.read(groups.resolve, names)).person_ids[:_MAX_RECIPIENTS]

    async def _tell(self, person_id: str) -> None:
        if not await self._database.read(_is_to_be_told, self._alert, person_id):
            return
        if await self._database.read(accounts.of_person, person_id):
            await self._rechecks.confirm(person_id, {})
        else:
            await self._rechecks.membership.confirm_person(person_id)  # they have used only the web
        await self._claim()
        user_id = await self._database.read(_user_to_tell, self._alert, person_id)
        if user_id:
            base_url = self._settings.junior_base_url
            await AlertPost(self._client, self._database, self._alert, user_id, base_url).send(self._claim)


def _is_current(session: Session, alert: AlertRecord) -> bool:
    item = review_items.find(session, alert.item_id) if alert.item_id else None
    return alert.item_id is None or (item is not None and item.status == "open")


def _is_to_be_told(session: Session, alert: AlertRecord, person_id: str) -> bool:
    """Whether a person may act on an alert now, and has not been told of it."""
    try:
        caller = access.caller(session, person_id)
    except access.NotMember:
        return False
    if alert.item_id:
        item = review_items.find(session, alert.item_id)
        is_for_them = item is not None and item.status == "open" and access.may(session, caller, access.Approve(item))
    else:
        is_for_them = groups.includes(session, alert.recipients, person_id, admin=caller.admin)
    links = accounts.of_person(session, person_id)
    posts = (rows.get(session, SlackAlertPostRecord, alert.key, link.user_id) for link in links)
    return is_for_them and not any(post and post.ts for post in posts)


def _user_to_tell(session: Session, alert: AlertRecord, person_id: str) -> str | None:
    links = accounts.of_person(session, person_id)
    members = sorted(link.user_id for link in links if link.standing in (None, "member"))
    return members[0] if members and _is_to_be_told(session, alert, person_id) else None
