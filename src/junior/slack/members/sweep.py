"""Asks Slack about every person and channel that is in use once an hour, and about user groups every two minutes.

Requests and Runs confirm what they need themselves. This ends what nobody is using, such as the connections of someone
who left while Junior was down.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from datetime import timedelta

import structlog

from junior.policy import rules
from junior.slack.client import SlackError, TransientError
from junior.slack.members.membership import Membership
from junior.store.db import Database, Session, periodic
from junior.store.slack import channels, in_use

log = structlog.get_logger(__name__)

NAME = "slack-membership"
POLL_SECONDS = 60
GROUP_POLL_SECONDS = 10
_HOURLY = timedelta(hours=1)
_GROUP_CLAIM = timedelta(minutes=1)
_PACE_SECONDS = 3
"""Between calls, which leaves most of Slack's rate limits to mentions."""


async def run_if_due(membership: Membership, database: Database, retry_seconds: float) -> None:
    """Run the sweep if an hour has passed. Of all the processes that call this, one does it."""
    if not await database.write(lambda session: periodic.claim(session, NAME, _HOURLY, first_in=_HOURLY)):
        return
    asks: list[Callable[[], Awaitable[object]]] = [
        *(functools.partial(membership.confirm_person, each) for each in await database.read(in_use.all_people)),
        *(functools.partial(membership.confirm_channel, each) for each in await database.read(_channel_ids)),
    ]
    for ask in asks:
        wait = await _attempt(ask, retry_seconds)
        await database.write(periodic.postpone, NAME, _HOURLY)  # so no second sweep begins
        await asyncio.sleep(wait)


async def renew_groups(membership: Membership, database: Database, retry_seconds: float) -> None:
    """Confirm the policy's user groups before they stop being trusted, which a long Run relies on."""
    for group_id in await membership.due_groups(rules.slack_group_ids(database.policy)):
        if await database.write(periodic.claim, f"slack-group:{group_id}", _GROUP_CLAIM, background=True):
            await asyncio.sleep(await _attempt(functools.partial(membership.confirm_group, group_id), retry_seconds))


async def _attempt(ask: Callable[[], Awaitable[object]], retry_seconds: float) -> float:
    """Ask Slack, and return the seconds to wait before the next call."""
    wait = _PACE_SECONDS * retry_seconds
    try:
        await ask()
    except SlackError as error:
        log.warning("Slack did not confirm a person, a channel or a group", cause=str(error))
        wait += error.retry_after if isinstance(error, TransientError) else 0
    return wait


def _channel_ids(session: Session) -> list[str]:
    """The channels in use, except direct messages, whose members cannot change."""
    return [
        each for each in in_use.all_channels(session) if not ((known := channels.find(session, each)) and known.direct)
    ]
