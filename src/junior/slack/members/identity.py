"""Identifies who pressed a button or typed a command, within the three seconds that Slack waits."""

import asyncio

from junior.contract import SlackUserRecord, Standing
from junior.slack import payloads
from junior.slack.client import Client, PermanentError, SlackError, TransientError
from junior.slack.members import membership
from junior.store import access
from junior.store.access import Caller
from junior.store.db import Database, Session, rows

WRITE_SECONDS = 1.5
LOOK_UP_SECONDS = 1


async def caller_for(client: Client | None, database: Database, user_id: str) -> Caller:
    """The Caller behind a Slack user. If Slack is slow to answer, the stored answer is used.

    Raises `NotMember`, `Unavailable`, or `SlackError` if there is no stored answer either.
    """
    client = require_client(client)
    bot, user, cause = await client.bot(), None, "it is slow to answer"
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            user = (await client.call(payloads.UserInfo, "users.info", user=user_id)).user
    except (SlackError, TimeoutError) as error:
        cause = str(error) or cause

    def find(session: Session) -> tuple[str, Standing] | None:
        if user:
            membership.record(session, user, bot)
        link = rows.get(session, SlackUserRecord, user_id)
        return (link.person_id, link.standing) if link and link.standing else None

    if not (known := await database.write(find, timeout_seconds=WRITE_SECONDS)):
        raise TransientError(cause)
    person_id, standing = known
    if refusal := access.standing_refusal(standing):
        raise access.NotMember(refusal, person_id)
    return await database.read(access.caller, person_id)


def require_client(client: Client | None) -> Client:
    if client is None:
        raise PermanentError("SLACK_BOT_TOKEN is not set")
    return client
