"""The response that sends server-sent events, for the API's stream and a page's live updates."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from litestar.response import Stream

from junior.store import access
from junior.store.db import BadRecord, NewerRecord, Unavailable
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

_KEEP_ALIVE_SECONDS = 15
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def reply(request: AnyRequest, frames: AsyncIterator[str]) -> Stream:
    return Stream(_with_keep_alive(frames, request.app.state.closing), media_type="text/event-stream", headers=_HEADERS)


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
