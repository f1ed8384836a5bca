"""The route that streams a Conversation as server-sent events."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from litestar import get
from litestar.response import Stream

from junior.contract import wire
from junior.store import access
from junior.store.db.database import Unavailable
from junior.store.db.formats import NewerRecord
from junior.store.db.rows import BadRecord
from junior.worker.feed import Feed
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import ConversationId, Database
from junior_api.problems import Refusal

_KEEP_ALIVE_SECONDS = 15
_RECHECK_SECONDS = 1
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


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
    return reply(request, _frames(feed, conversation_id, int(last_id or 0), check))


def reply(request: AnyRequest, frames: AsyncIterator[str]) -> Stream:
    return Stream(_with_keep_alive(frames, request.app.state.closing), media_type="text/event-stream", headers=_HEADERS)


async def _frames(
    feed: Feed, conversation_id: str, after: int, check: Callable[[], Awaitable[None]]
) -> AsyncIterator[str]:
    checked_at = time.monotonic()
    async with contextlib.aclosing(feed.follow(conversation_id, after)) as events:
        async for seq, event in events:
            if event.type == "message.created" or time.monotonic() > checked_at + _RECHECK_SECONDS:
                await check()
                checked_at = time.monotonic()
            resume_at = f"id: {seq}\n" if seq else ""
            yield f"{resume_at}event: {event.type}\ndata: {_escape_line_breaks(wire.dumps(event))}\n\n"


async def _with_keep_alive(frames: AsyncIterator[str], closing: asyncio.Event) -> AsyncIterator[str]:
    """Send comments between frames, so that proxies keep a quiet stream open. End when the server stops."""
    outbox: asyncio.Queue[str] = asyncio.Queue(1)

    async def pump() -> None:
        # End quietly on a revoked token, a logout, a change of privacy or a bad record. Reconnecting gives the cause.
        with contextlib.suppress(Refusal, access.Forbidden, Unavailable, BadRecord, NewerRecord):
            async for frame in frames:
                await outbox.put(frame)

    endings = [asyncio.create_task(pump()), asyncio.create_task(closing.wait())]
    frame = asyncio.create_task(outbox.get())
    try:
        yield ": open\n\n"
        while not any(ending.done() for ending in endings):
            await asyncio.wait([frame, *endings], timeout=_KEEP_ALIVE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if frame.done():
                yield frame.result()
                frame = asyncio.create_task(outbox.get())
            else:
                yield ": idle\n\n"
    finally:
        for task in [frame, *endings]:
            task.cancel()


def _escape_line_breaks(data: str) -> str:
    """Escape the Unicode line separators. JSON allows them unescaped, but many clients break lines at them."""
    return data.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
