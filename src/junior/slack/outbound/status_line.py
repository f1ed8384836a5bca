"""Shows a long Turn's Progress as one post, edits it in place, and deletes it when the Turn stops running.

The database drives it, apart from any Run, so every ending removes the post and a short Turn pays nothing. Any number
of processes may run it. A thread of the assistant pane has Slack's own line instead: see `pane_status`.
"""

import contextlib
import functools
import math
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import structlog

from junior import locations, periodic_jobs, sources
from junior.contract import SlackLocation, SlackStatusLineRecord, TurnRecord
from junior.settings import Settings
from junior.slack import payloads, threads
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import markup
from junior.store.conversations import conversations, progress, turns
from junior.store.db import Database, Session
from junior.store.slack import status_lines
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

MAX_LINES = 20
"""Slack allows a workspace about 50 edits and 50 deletions a minute, so more lines could not be kept true."""
_EDIT_SECONDS = 2
"""Between two edits of a line, for each line that there is. That makes 30 a minute, and leaves the rest to cards."""
_DELETE_ATTEMPTS = 10


class StatusLines:
    def __init__(self, client: Client, database: Database, settings: Settings) -> None:
        self._client = client
        self._database = database
        self._wait = settings.junior_progress_seconds or math.inf
        self._edit_seconds = _EDIT_SECONDS * settings.junior_retry_seconds
        self._lease_seconds = settings.junior_lease_seconds
        self._tasks = periodic_jobs.KeyedTasks()
        self._post_at: dict[str, float] = {}
        """When each running Turn is due a line. The wait starts again when a Turn resumes."""

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self._tasks), periodic_jobs.running(periodic_jobs.repeat(self._sweep, 1)):
            yield

    async def _sweep(self) -> None:
        lines, running = await self._database.read(status_lines.with_running_turns)
        taken, lines = {line.conversation_id for line in lines}, [line for line in lines if not line.in_pane]
        for line in lines:
            age = (datetime.now(UTC) - line.changed_at).total_seconds()
            if line.ts is None:
                if age > self._lease_seconds:
                    self._tasks.start(f"find {line.line_id}", functools.partial(self._find, line))
            elif line.turn_id not in running:
                self._tasks.start(f"remove {line.line_id}", functools.partial(self._remove, line))
            elif age > self._edit_seconds * len(lines):
                self._tasks.start(f"edit {line.line_id}", functools.partial(self._edit, line))
        now = time.monotonic()
        self._post_at = {turn_id: self._post_at.get(turn_id, now + self._wait) for turn_id in running}
        due = [turn_id for turn_id, at in self._post_at.items() if at <= now and running[turn_id] not in taken]
        for turn_id in due[: max(MAX_LINES - len(lines), 0)]:
            self._post_at[turn_id] = now + self._wait
            self._tasks.start(f"post {turn_id}", functools.partial(self._post, turn_id))

    async def _post(self, turn_id: str) -> None:
        if not (shown := await self._database.read(current, turn_id)):
            return
        turn, location, text = shown
        if text.startswith(progress.REPLYING):  # the line would only take the reply's share of a rate limit
            return
        line = None
        try:
            if not (await self._client.bot()).serves(location.team_id):
                raise PermanentError("team_not_found")
            if not (line := await self._database.write(status_lines.begin, turn, text, background=True)):
                return
            posted = await self._client.call(
                payloads.Posted,
                "chat.postMessage",
                channel=location.channel_id,
                thread_ts=location.thread_ts,
                unfurl_links=False,
                unfurl_media=False,
                **_content(line, text),
            )
        except (PermanentError, TransientError) as error:
            log.info("A status line was not posted", turn_id=turn_id, cause=str(error))
            if isinstance(error, PermanentError):
                self._post_at[turn_id] = math.inf
            if line and (isinstance(error, PermanentError) or error.throttled):  # otherwise Slack may have the post
                await self._database.write(status_lines.forget, line, background=True)
            return
        if not await self._database.write(status_lines.confirm, line, posted.ts, background=True):
            await self._delete(location, posted.ts)

    async def _find(self, line: SlackStatusLineRecord) -> None:
        """Settle a post whose outcome is unknown: take it over if Slack has it, or else make way for another."""
        location = await self._database.read(location_of, line)
        try:
            async for found in threads.since(self._client, location, line.changed_at, with_status_lines=True):
                if found.ts and found.status_line_id == line.line_id:
                    await self._database.write(status_lines.confirm, line, found.ts, background=True)
                    return
        except TransientError as error:
            log.info("Slack does not answer, so a status line waits", turn_id=line.turn_id, cause=str(error))
            return
        except PermanentError as error:
            log.warning("A status line could not be looked for", turn_id=line.turn_id, cause=str(error))
            self._post_at[line.turn_id] = math.inf
        await self._database.write(status_lines.forget, line, background=True)

    async def _edit(self, line: SlackStatusLineRecord) -> None:
        if not (shown := await self._database.read(current, line.turn_id)):
            return
        _, location, text = shown
        if status_lines.digest(text) == line.digest:
            return
        if not await self._database.write(status_lines.claim_edit, line, text, background=True):
            return
        try:
            await self._client.call(
                Payload, "chat.update", channel=location.channel_id, ts=line.ts, **_content(line, text)
            )
        except TransientError:  # no retry here, since the next edit may have newer words
            await self._database.write(status_lines.note_edit_failed, line, background=True)
        except PermanentError as error:
            log.info("A status line cannot be edited, so it is removed", turn_id=line.turn_id, cause=str(error))
            self._post_at[line.turn_id] = math.inf
            await self._remove(line)

    async def _remove(self, line: SlackStatusLineRecord) -> None:
        if await self._delete(await self._database.read(location_of, line), line.ts):
            await self._database.write(status_lines.forget, line, background=True)

    async def _delete(self, location: SlackLocation, ts: str | None) -> bool:
        """Delete a post. False if that is worth another try."""
        try:
            await self._client.ask(Payload, "chat.delete", _DELETE_ATTEMPTS, channel=location.channel_id, ts=ts)
        except (PermanentError, TransientError) as error:
            if str(error) != "message_not_found":
                log.warning("A status line was not deleted", channel_id=location.channel_id, cause=str(error))
            return isinstance(error, PermanentError)
        return True


def current(session: Session, turn_id: str) -> tuple[TurnRecord, SlackLocation, str] | None:
    """The Turn, where its line goes and what it says. None unless the Turn is running, and has Delivery."""
    turn = turns.get(session, turn_id)
    if not (turn and turn.status == "running" and sources.has_delivery(turn.source)):
        return None
    location = locations.in_slack(conversations.get(session, turn.conversation_id).location)
    doing = progress.of_turn(session, turn)
    return (turn, location, progress.line(doing, session.now)) if location and doing else None


def location_of(session: Session, line: SlackStatusLineRecord) -> SlackLocation:
    location = locations.in_slack(conversations.get(session, line.conversation_id).location)
    assert location, "a Conversation keeps its Location, even through a purge"
    return location


def _content(line: SlackStatusLineRecord, text: str) -> dict[str, object]:
    """Rich text, in which Slack reads no markup. `text` is for notifications and screen readers."""
    spans = [
        {"type": "text", "text": span, "style": {"code" if index % 2 else "italic": True}}
        for index, span in enumerate(text.split("`"))
        if span
    ]
    block = {
        "type": "rich_text",
        "block_id": f"{payloads.STATUS_LINE_PREFIX}{line.line_id}:{status_lines.digest(text)}",  # new for each edit
        "elements": [{"type": "rich_text_section", "elements": spans}],
    }
    return {"text": markup.escape(text), "blocks": [block], "parse": "none"}
