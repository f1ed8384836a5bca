"""Streams updates to an open page. Each event replaces whole regions, so a gap loses and doubles nothing."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Sequence

from litestar import get
from litestar.response import Stream

from junior.store import access
from junior.worker.feed import Feed
from junior_api import event_streams
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.dashboard.conversation import page
from junior_api.dashboard.conversation.view import View, load_view
from junior_api.html import pages
from junior_api.parameters import Caller, ConversationId, Database, Settings

_REGIONS = ("heading", "transcript", "reply", "status")
_FRAME_SECONDS = 0.08
_REST_PER_SECOND_RENDERED = 4
"""A costly page is updated less often, so that its stream takes at most a fifth of a processor."""
_POLL_SECONDS = 1
"""How often to look for changes that raise no event: a title, a delivery mark, or another process's work on SQLite."""


@get(f"{page.PATH}/live")
async def stream_page(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, conversation_id: ConversationId
) -> Stream:
    await database.read(access.require_open, caller, conversation_id)
    return event_streams.reply(request, _frames(request, database, settings, conversation_id))


async def _frames(
    request: AnyRequest, database: Database, settings: Settings, conversation_id: str
) -> AsyncIterator[str]:
    async def read() -> View:
        """Authenticate again for each read, since a login may end and a channel may turn private."""
        await callers.recheck(request, eager=False)
        return await database.read(
            lambda session: load_view(session, settings, callers.identify(session, request), conversation_id)
        )

    feed: Feed = request.app.state.feed
    with feed.listening(conversation_id) as updates:
        view, read_at = await read(), time.monotonic()
        shown_view, shown_text = None, ""
        while True:
            text = view.so_far(feed)
            if view != shown_view or text != shown_text:
                regions = ["reply"] if view == shown_view else _REGIONS
                frame, seconds = await asyncio.to_thread(_frame, regions, request=request, view=view, so_far=text)
                yield frame
                shown_view, shown_text = view, text
                await asyncio.sleep(max(_FRAME_SECONDS, _REST_PER_SECOND_RENDERED * seconds))
            news = []
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    news.append(await updates.get())
            news += [updates.get_nowait() for _ in range(updates.qsize())]
            if any(isinstance(signal, int) for signal in news) or time.monotonic() >= read_at + _POLL_SECONDS:
                view, read_at = await read(), time.monotonic()


def _frame(regions: Sequence[str], **values: object) -> tuple[str, float]:
    """Render those regions as one event. Also returns the seconds of processor time that the rendering took."""
    started = time.thread_time()
    rendered = {name: pages.render(f"conversation/{name}.html", **values) for name in regions}
    return f"data: {json.dumps(rendered)}\n\n", time.thread_time() - started
