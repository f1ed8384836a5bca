"""The route that streams a Conversation as server-sent events."""

import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from litestar import get
from litestar.response import Stream

from junior.contract import wire
from junior.store import access
from junior.worker.feed import EventPage, Feed
from junior_api import event_streams
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import ConversationId, Database
from junior_api.problems import Refusal

_DELTA_CHECK_SECONDS = 1
_QUIET_CHECK_SECONDS = 5


@get("/api/conversations/{conversationId:str}/events")
async def stream_events(request: AnyRequest, database: Database, conversation_id: ConversationId) -> Stream:
    last_id = request.headers.get("Last-Event-ID", "")
    if not re.fullmatch("[0-9]{0,18}", last_id):
        raise Refusal("invalid_request", "Last-Event-ID: expected the id of an event of this stream")

    async def check() -> None:
        await callers.recheck(request, eager=False)
        await database.read(
            lambda session: access.require_open(session, callers.identify(session, request), conversation_id)
        )

    await check()
    feed: Feed = request.app.state.feed
    await feed.read(conversation_id, int(last_id or 0))  # a bad record is a problem document, not an empty stream
    return event_streams.reply(request, _frames(feed, conversation_id, int(last_id or 0), check))


async def _frames(
    feed: Feed, conversation_id: str, after: int, check: Callable[[], Awaitable[None]]
) -> AsyncIterator[str]:
    checked_at = time.monotonic()

    async def check_unless_within(seconds: float) -> None:
        nonlocal checked_at
        if time.monotonic() >= checked_at + seconds:
            await check()
            checked_at = time.monotonic()

    async def read(conversation_id: str, after: int) -> EventPage:
        """Check after reading, so that nothing which was stored after the reader's rights ended is sent."""
        page = await feed.read(conversation_id, after)
        await check_unless_within(0 if page else _QUIET_CHECK_SECONDS)
        return page

    async with contextlib.aclosing(feed.follow(conversation_id, after, read)) as events:
        async for seq, event in events:
            await check_unless_within(_DELTA_CHECK_SECONDS)
            resume_at = f"id: {seq}\n" if seq else ""
            yield f"{resume_at}event: {event.type}\ndata: {wire.on_one_line(event)}\n\n"
