"""Tells someone who is not a member, in private, why Junior does not answer them."""

import structlog

from junior.contract import SlackNoticeRecord, SlackPosted
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import markup
from junior.store.db import Database, Session, rows
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_ADVICE = "So it will not act on your message."


async def notify(client: Client, database: Database, event: SlackPosted, cause: str) -> None:
    """Send the notice, once for each person and thread. A `TransientError` makes the event wait for another try."""

    def claim(session: Session) -> SlackNoticeRecord | None:
        notice = SlackNoticeRecord(key=f"{event.channel_id}:{event.thread_ts}:{event.user_id}", created_at=session.now)
        return notice if rows.insert_if_new(session, notice) else None

    if not (notice := await database.write(claim)):
        return
    # Slack shows nothing in a thread that has no replies yet.
    thread_ts = None if event.ts == event.thread_ts else event.thread_ts
    place = {"channel": event.channel_id, "thread_ts": thread_ts, "user": event.user_id}
    try:
        await client.call(Payload, "chat.postEphemeral", text=markup.escape(f"{cause} {_ADVICE}"), **place)
    except PermanentError as error:
        log.warning("A private note was not sent", channel_id=event.channel_id, cause=str(error))
    except TransientError:
        await database.write(lambda session: rows.delete(session, notice))
        raise
