"""The one handler behind the webhook and Socket Mode. It commits an event, and later takes it in."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import structlog

from junior import periodic_jobs
from junior.contract import SlackInboxRecord, SlackRevised
from junior.slack.client import CALLS_PER_CHANNEL, PermanentError, TransientError
from junior.slack.inbound import events
from junior.slack.inbound.reply_policy import ReplyPolicy, Write
from junior.store.db import signals
from junior.store.db.database import FOREVER, Database, Unavailable
from junior.store.db.formats import NewerRecord
from junior.store.db.session import Session
from junior.store.slack import inbox

log = structlog.get_logger(__name__)

_TIMEOUT_SECONDS = 2.5
"""Slack waits three seconds for an acknowledgement, and then sends the event again."""

_LEFT_BEHIND_SECONDS = 3
_AFTER_A_FAULT_SECONDS = 30


async def receive(database: Database, callback: events.Callback) -> None:
    """Once this returns, the event may be acknowledged. Raises `Unavailable`."""
    if entry := events.inbox_entry(callback, datetime.now(UTC)):
        await database.write(lambda session: inbox.add(session, entry), timeout_seconds=_TIMEOUT_SECONDS)


class Intake:
    """Any number of processes may run one. Two that take the same event only ask Slack twice."""

    def __init__(self, policy: ReplyPolicy, database: Database, retry_seconds: float) -> None:
        self._policy = policy
        self._database = database
        self._retry_seconds = retry_seconds
        self._lanes = periodic_jobs.KeyedTasks()
        self._channels = periodic_jobs.KeyedSemaphore(CALLS_PER_CHANNEL)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        subscription = self._database.subscribe(signals.SLACK_EVENT_STORED, self._on_event)
        try:
            async with periodic_jobs.running(periodic_jobs.repeat(self._sweep, 1)):
                yield
        finally:
            subscription.close()
            await self._lanes.close()

    def _on_event(self, lane: str) -> None:
        self._lanes.start(lane, functools.partial(self._drain, lane), again=True)

    async def _sweep(self) -> None:
        for lane in await self._database.read(lambda session: inbox.lanes(session, _LEFT_BEHIND_SECONDS)):
            self._lanes.start(lane, functools.partial(self._drain, lane))

    async def _drain(self, lane: str) -> None:
        """An event that cannot be taken in stays, with those behind it, so that mending the cause loses nothing."""
        rest = _AFTER_A_FAULT_SECONDS * self._retry_seconds
        try:
            while await self._take_first(lane):
                pass
        except NewerRecord as error:
            log.warning("An event from Slack is left for a newer process", conversation_id=lane, cause=str(error))
            await asyncio.sleep(rest)
        except PermanentError as error:
            log.error("Slack refuses SLACK_BOT_TOKEN, so its events wait: run `junior check`", cause=str(error))
            await asyncio.sleep(rest)
        except TransientError as error:
            log.warning("Slack does not answer, so its events wait", cause=str(error))
            await asyncio.sleep(error.retry_after)
        except Unavailable as error:
            log.warning("The database is unavailable, so Slack's events wait", cause=str(error))
        except Exception:
            log.exception("An event from Slack cannot be taken in", conversation_id=lane)
            await asyncio.sleep(rest)

    async def _take_first(self, lane: str) -> bool:
        """A thread's lane is its channel's and one more part, so a change of privacy does not wait behind threads."""
        async with self._channels.for_key(lane.rpartition(":")[0]):
            if entry := await self._database.read(lambda session: inbox.first(session, lane)):
                write = await self._policy.prepare(entry)
                await self._database.write(functools.partial(_take, entry=entry, write=write), timeout_seconds=FOREVER)
                if isinstance(entry.event, SlackRevised):  # SQLite's log still holds the old words
                    self._lanes.start("scrub", functools.partial(self._database.scrub, rewrite=False), again=True)
        return entry is not None


def _take(session: Session, entry: SlackInboxRecord, write: Write | None) -> None:
    if inbox.take(session, entry) and write:
        write(session)
