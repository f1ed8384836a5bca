"""Keeps a reaction on each input while it is worked on. The database drives it, so every ending removes it."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator

import structlog

from junior import locations, periodic_jobs
from junior.contract import ConversationRecord, SlackMarkRecord
from junior.slack.client import CALLS_PER_CHANNEL, Client, SlackError
from junior.store.db import Database, rows, signals
from junior.store.slack import posts
from junior.text.outside_json import Payload

log = structlog.get_logger(__name__)

_REACTION = "eyes"
_ADD, _REMOVE = "reactions.add", "reactions.remove"
_BATCH_SECONDS = 0.05


class ProgressReactions:
    def __init__(self, client: Client, database: Database) -> None:
        self._client = client
        self._database = database
        self._tasks = periodic_jobs.KeyedTasks()
        self._channels = periodic_jobs.KeyedSemaphore(CALLS_PER_CHANNEL)
        self._changed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self._tasks):
            with self._database.subscribe(signals.EVENTS_STORED, self._on_events):
                async with periodic_jobs.running(periodic_jobs.repeat(self._sweep, 1, self._changed)):
                    yield

    def _on_events(self, conversation: ConversationRecord) -> None:
        if locations.in_slack(conversation.location):
            self._changed.set()

    async def _sweep(self) -> None:
        for reaction, is_over in await self._database.read(posts.pending_reactions):
            self._tasks.start(reaction.message_id, functools.partial(self._remove if is_over else self._add, reaction))
        await asyncio.sleep(_BATCH_SECONDS)  # so that a busy worker's commits share a sweep

    async def _add(self, reaction: SlackMarkRecord) -> None:
        async with self._channels.for_key(reaction.channel_id):
            # Slack allows fewer removals than additions, and a mark that lingers says that Junior is still at work.
            if not (self._has_room(_ADD) and self._has_room(_REMOVE)):
                await self._database.write(posts.forgo_reaction, reaction)
                return
            with _logging_failure(_ADD):
                await self._react(_ADD, reaction)
        if not await self._database.write(posts.note_reaction_added, reaction):
            await self._remove(reaction, may_wait=False)  # its row may be gone
        self._changed.set()

    async def _remove(self, reaction: SlackMarkRecord, *, may_wait: bool = True) -> None:
        """While the tier is used up, the reaction is left to a later sweep."""

        async def attempt() -> bool:
            async with self._channels.for_key(reaction.channel_id):
                if is_allowed := self._has_room(_REMOVE) or not may_wait:
                    await self._react(_REMOVE, reaction)
                return is_allowed

        with _logging_failure(_REMOVE):
            if not await self._client.retrying(attempt, attempts=10):
                return
        await self._database.write(lambda session: rows.delete(session, reaction))

    def _has_room(self, method: str) -> bool:
        return self._client.has_spare(method, share=1)

    async def _react(self, method: str, reaction: SlackMarkRecord) -> None:
        await self._client.call(Payload, method, name=_REACTION, channel=reaction.channel_id, timestamp=reaction.ts)


@contextlib.contextmanager
def _logging_failure(method: str) -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        if str(error) not in ("already_reacted", "no_reaction", "message_not_found"):
            log.info("A progress mark was not changed", method=method, cause=str(error))
