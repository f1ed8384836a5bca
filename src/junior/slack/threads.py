"""Names a Slack thread, and reads its messages."""

import hashlib
from collections.abc import AsyncIterator
from datetime import datetime, timedelta

from junior.contract import SlackLocation
from junior.slack import payloads
from junior.slack.client import Client, PermanentError

END_OF_TIME = "9999999999.000000"
"""A `latest` that leaves nothing out. Given only `oldest`, a channel's history starts with the page nearest to that."""

_CLOCK_SKEW = timedelta(minutes=5)


def key(team_id: str, channel_id: str, thread_ts: str) -> str:
    """The key of a thread. It is also the id of the thread's Conversation, if that began in a public channel."""
    readable = f"slack:{team_id}:{channel_id}:{thread_ts.replace('.', '_')}"
    return readable if len(readable) <= 128 else f"slack:{hashlib.sha256(readable.encode()).hexdigest()}"


async def read(
    client: Client,
    channel_id: str,
    thread_ts: str | None,
    *,
    oldest: str | None = None,
    latest: str | None = None,
    with_status_lines: bool = False,
) -> AsyncIterator[payloads.Message]:
    """Read a thread's messages, oldest first. Without `thread_ts`, read the channel's, newest first."""
    method = "conversations.replies" if thread_ts else "conversations.history"
    seen: set[str | None] = set()  # each page of a thread repeats its first message
    async for page in client.pages(
        payloads.MessagePage,
        method,
        channel=channel_id,
        ts=thread_ts,
        oldest=oldest,
        latest=latest or (None if thread_ts else END_OF_TIME),
        include_all_metadata="true",
    ):
        for message in page.messages:
            if message.ts not in seen and (with_status_lines or not message.status_line_id):
                seen.add(message.ts)
                yield message


def since(
    client: Client, location: SlackLocation, time: datetime, *, with_status_lines: bool = False
) -> AsyncIterator[payloads.Message]:
    """Read the messages that may have been posted at a Location after `time`, allowing for clock skew."""
    oldest = f"{(time - _CLOCK_SKEW).timestamp():.6f}"
    return read(client, location.channel_id, location.thread_ts, oldest=oldest, with_status_lines=with_status_lines)


async def find(client: Client, channel_id: str, ts: str, thread_ts: str | None = None) -> payloads.Message | None:
    """Read one message, which may be a reply. None if there is none, or it has been deleted."""
    only_it = {"oldest": ts, "latest": ts, "inclusive": "true", "limit": 2}  # the thread's first message comes too
    try:
        page = await client.ask(
            payloads.MessagePage, "conversations.replies", channel=channel_id, ts=thread_ts or ts, **only_it
        )
    except PermanentError as error:
        if str(error) != "thread_not_found":
            raise
        return None
    said = (each for each in page.messages if each.subtype != "tombstone" and not each.status_line_id)
    return next((each for each in said if each.ts == ts), None)


async def before(client: Client, channel_id: str, thread_ts: str, ts: str) -> list[payloads.Message]:
    """The messages of a thread that came before `ts`, oldest first."""
    return [
        message
        async for message in read(client, channel_id, thread_ts, latest=ts)
        if message.ts and float(message.ts) < float(ts) and message.subtype != "tombstone"
    ]
