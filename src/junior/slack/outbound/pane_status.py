"""Shows a Turn's Progress in Slack's own status line, in the threads of the assistant pane and of direct messages.

The row of a status line stands for it, so any process clears it, and `status_line` posts none beside it. The newer
`agents.sessions.setStatus` is not used: it takes no words, and a crash would leave it up for an hour.
"""

import contextlib
import functools
import warnings
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import structlog

from junior import periodic_jobs
from junior.contract import SlackLocation, SlackStatusLineRecord
from junior.slack import manifest
from junior.slack.client import Client, PermanentError, TransientError
from junior.slack.formatting import markup
from junior.slack.outbound import status_line
from junior.store.conversations import progress
from junior.store.db import Database
from junior.store.slack import status_lines
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_METHOD = "assistant.threads.setStatus"
_CHANGE_SECONDS = 2
_RENEW_SECONDS = 30
"""Slack takes a status down after two minutes, and whenever Junior posts in the thread."""

warnings.filterwarnings("ignore", f"{_METHOD} is deprecated")  # the SDK's advice is of no use to an operator


class PaneStatuses:
    def __init__(self, client: Client, database: Database, retry_seconds: float, *, is_on: bool) -> None:
        self._client, self._database = client, database
        self._scale, self._is_on = retry_seconds, is_on
        self._tasks = periodic_jobs.KeyedTasks()
        self._passed_over: set[str] = set()
        """Running Turns that can have no such status. They may get a posted line."""

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self._tasks), periodic_jobs.running(periodic_jobs.repeat(self._sweep, 1)):
            yield

    async def _sweep(self) -> None:
        lines, running = await self._database.read(status_lines.with_running_turns, "D")
        for line in filter(lambda each: each.in_pane, lines):
            job = self._renew if line.turn_id in running else self._clear
            self._tasks.start(line.conversation_id, functools.partial(job, line))
        self._passed_over &= running.keys()
        if self._is_on and manifest.PANE_SCOPE in self._client.scopes:
            taken = {line.conversation_id for line in lines}
            for turn_id, conversation_id in running.items():
                if conversation_id not in taken and turn_id not in self._passed_over:
                    self._tasks.start(conversation_id, functools.partial(self._begin, turn_id))

    async def _begin(self, turn_id: str) -> None:
        current = await self._database.read(status_line.current, turn_id)
        if not (current and current[1].thread_ts):
            self._passed_over.add(turn_id)
            return
        turn, location, text = current
        begin = functools.partial(status_lines.begin, turn=turn, text=text, in_pane=True)
        if self._may_show(text) and (line := await self._database.write(begin, background=True)):
            await self._show(line, location, text)

    async def _renew(self, line: SlackStatusLineRecord) -> None:
        if not (current := await self._database.read(status_line.current, line.turn_id)):
            return
        _, location, text = current
        seconds = _RENEW_SECONDS if status_lines.digest(text) == line.digest else _CHANGE_SECONDS
        is_due = (datetime.now(UTC) - line.changed_at).total_seconds() > seconds * min(self._scale, 1)
        if is_due and self._may_show(text) and await self._database.write(status_lines.claim_edit, line, text):
            await self._show(line, location, text)

    def _may_show(self, text: str) -> bool:
        """A status could land after the reply that is on its way. Clearing always has half of the tier."""
        return not text.startswith(progress.REPLYING) and self._client.has_spare(_METHOD)

    async def _show(self, line: SlackStatusLineRecord, location: SlackLocation, text: str) -> None:
        try:
            await self._set(location, markup.escape(f"is {text[0].lower()}{text[1:]}"))
        except TransientError:
            await self._database.write(status_lines.note_edit_failed, line, background=True)
        except PermanentError as error:
            log.info("Slack's own status line cannot be set", turn_id=line.turn_id, cause=str(error))
            self._passed_over.add(line.turn_id)
            await self._clear(line)
            return
        if not await self._database.read(status_lines.exists, line):  # another process has cleared it meanwhile
            await self._clear(line)

    async def _clear(self, line: SlackStatusLineRecord) -> None:
        try:
            await self._set(await self._database.read(status_line.location_of, line), "")
        except TransientError:  # the next sweep tries again
            return
        except PermanentError as error:
            log.info("Slack's own status line is left to expire", turn_id=line.turn_id, cause=str(error))
        await self._database.write(status_lines.forget, line, background=True)

    async def _set(self, location: SlackLocation, status: str) -> None:
        await self._client.call(
            Payload, _METHOD, channel_id=location.channel_id, thread_ts=location.thread_ts, status=status
        )
