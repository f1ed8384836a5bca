"""Works through the gaps in which events were missed. The workspace's gap splits by channel, and a channel's by thread.

A gap is deleted only after its place has been read, and reading a place twice does no harm. So a crash loses nothing.
"""

import contextlib
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import IntEnum

import structlog

from junior import periodic_jobs
from junior.contract import SlackGapRecord, SlackInboxRecord, SlackRevised
from junior.slack.client import Client, SlackError
from junior.slack.inbound.catch_up import missed
from junior.slack.inbound.catch_up.history import HistoryReader, Listing, Message
from junior.store.conversations.leases import LeaseLost
from junior.store.db import Database, Session, ids, rows, signals
from junior.store.slack import gaps, inbox, threads

log = structlog.get_logger(__name__)

_MAX_GAP = timedelta(hours=24)
_OVERLAP = timedelta(minutes=2)
"""Read before a gap too, since clocks differ, and a connection can be dead for a while before that shows."""

_LOOK_BACK = timedelta(days=30)
"""How old a thread may be, or how long idle if it has a Conversation, and still be searched for new replies."""

_QUICK_RESTART = timedelta(minutes=5)
_RETRY_SECONDS = 10
_UNREADABLE = {"channel_not_found", "not_in_channel", "thread_not_found", "access_denied", "ekm_access_denied"}


class _Priority(IntEnum):
    ACTIVE_CHANNEL = 1
    OTHER_CHANNEL = 2
    NEW_REPLIES = 3
    REVISIONS = 4


@dataclass(frozen=True)
class _Search:
    """How far to look, for one gap."""

    gap: SlackGapRecord
    since: float
    """The time of the oldest message that may be answered."""
    more_pages: int
    """Pages of a channel's history from before the gap, in which to look for threads with new replies."""
    revised_within: timedelta
    """Threads that were active this recently are read for edits and deletions, which a channel's history hides."""

    @property
    def oldest(self) -> datetime:
        return self.gap.ended_at - _LOOK_BACK


class CatchUp:
    """The background job that reads the gaps. Any number of processes may run one: the lease's holder does the work."""

    def __init__(self, client: Client, database: Database, lease_seconds: float, retry_seconds: float) -> None:
        self._client = client
        self._database = database
        self._retry_seconds = retry_seconds
        self._token = ids.new("l")
        self._history = HistoryReader(client, database, self._token, lease_seconds, retry_seconds)

    def running(self) -> AbstractAsyncContextManager[None]:
        return periodic_jobs.sweeping(self._database, self._sweep, signals.SLACK_GAP_OPENED)

    async def _sweep(self) -> None:
        def next_gap(session: Session) -> SlackGapRecord | None:
            gap = gaps.next_due(session)
            return gap if gap and gaps.may_lease(session, self._token) else None

        if not await self._database.read(next_gap):
            return
        with contextlib.suppress(LeaseLost):
            await self._history.pause(0)
            while gap := await self._database.read(next_gap):
                await self._work_on(gap)
            await self._database.write(gaps.release, self._token)
            if await self._database.read(gaps.is_empty):
                log.info("The catch-up on Slack is done")

    async def _work_on(self, gap: SlackGapRecord) -> None:
        place = {name: value for name, value in [("channel_id", gap.channel_id), ("thread_ts", gap.thread_ts)] if value}
        parts: list[SlackGapRecord] = []
        try:
            search = await self._database.read(_plan, gap)
            if search.gap.started_at > gap.started_at:
                lost = {"since": gap.started_at.isoformat(), "until": search.gap.started_at.isoformat()}
                log.warning("Slack messages from over 24 hours before Junior's return are not read", **lost, **place)
            parts = await self._read(search)
        except SlackError as error:
            if str(error) not in _UNREADABLE and datetime.now(UTC) - gap.ended_at < _MAX_GAP:
                log.warning("Slack's history cannot be read yet, so the catch-up waits", cause=str(error), **place)
                await self._postpone(gap)
                return
            log.warning("Slack's history cannot be read, so missed messages stay unanswered", cause=str(error), **place)
        except (rows.BadRecord, ValueError):
            await self._postpone(gap)  # so that one bad row or message holds up no other place
            raise
        await self._database.write(gaps.close, gap, parts)

    async def _postpone(self, gap: SlackGapRecord) -> None:
        """Try the gap again later. The wait grows with the gap's age."""
        age = (datetime.now(UTC) - gap.ended_at).total_seconds()
        seconds = _RETRY_SECONDS * self._retry_seconds + age / 4
        await self._database.write(gaps.postpone, gap, seconds)

    async def _read(self, search: _Search) -> list[SlackGapRecord]:
        """Read the gap's workspace, channel or thread, and return the narrower gaps that are left for later."""
        gap = search.gap
        if not gap.channel_id:
            return await self._read_workspace(search)
        if not gap.thread_ts:
            return await self._read_channel(search, gap.channel_id)
        await self._read_thread(search, missed.Thread(await self._client.bot(), gap.channel_id, gap.thread_ts))
        return []

    async def _read_workspace(self, search: _Search) -> list[SlackGapRecord]:
        channel_ids = await self._history.channel_ids()
        log.info(
            "Catching up on Slack. Replies in old threads that Junior has no recent part in cannot be found",
            since=search.gap.started_at.isoformat(),
            channels=len(channel_ids),
            threads_since=search.oldest.date().isoformat(),
        )
        active = await self._database.read(threads.active_channels, search.oldest)
        return [
            gaps.narrowed(
                search.gap, each, None, _Priority.ACTIVE_CHANNEL if each in active else _Priority.OTHER_CHANNEL
            )
            for each in channel_ids
        ]

    async def _read_channel(self, search: _Search, channel_id: str) -> list[SlackGapRecord]:
        bot = await self._client.bot()
        active = await self._database.read(threads.active, channel_id, search.oldest)
        listing = await self._history.channel(
            channel_id, back_to=search.since, oldest=search.oldest.timestamp(), more_pages=search.more_pages
        )
        if not listing.ended:
            lost = "Replies in older threads" if listing.reaches(search.since) else "Older messages"
            read_to = min(listing.messages, key=float, default=None)
            log.warning(f"{lost} of a busy channel cannot be found", channel_id=channel_id, read_back_to=read_to)

        later = {
            ts: _Priority.REVISIONS for ts, at in active.items() if at > search.gap.started_at - search.revised_within
        }
        later |= {ts: _Priority.NEW_REPLIES for ts in active if ts not in listing.messages}
        for thread_ts, message in _changed_threads(listing, search, set(active)).items():
            thread = missed.Thread(bot, channel_id, thread_ts)
            if not message.thread_ts:
                await self._enqueue(search, thread, [message], deleted=[])
                continue
            try:
                await self._read_thread(search, thread)
                later.pop(thread_ts, None)
            except SlackError:  # it is tried again as a gap of its own, so that it holds up no other thread
                later[thread_ts] = _Priority.NEW_REPLIES
        return [gaps.narrowed(search.gap, channel_id, ts, priority) for ts, priority in later.items()]

    async def _read_thread(self, search: _Search, thread: missed.Thread) -> None:
        known = await self._database.read(thread.known)  # first, or a new message would look deleted
        oldest = None if known.stored else search.since
        try:
            listing = await self._history.thread(thread.channel_id, thread.ts, oldest=oldest)
        except SlackError as error:
            if str(error) != "thread_not_found":
                raise
            listing = await self._history.confirm_gone(thread.channel_id, thread.ts) if known.stored else Listing()
        else:
            if not listing.ended:
                log.warning("The end of a long thread was not read", channel_id=thread.channel_id, thread_ts=thread.ts)
        # Slack's free plan hides old messages, and the newest may not show yet. Neither kind counts as deleted.
        certain = [ts for ts in known.stored if search.oldest.timestamp() < float(ts) < search.gap.ended_at.timestamp()]
        is_whole = listing.ended and not listing.has_holes
        deleted = [ts for ts in certain if is_whole and ts not in listing.messages]
        await self._enqueue(search, thread, list(listing.messages.values()), deleted)

    async def _enqueue(
        self, search: _Search, thread: missed.Thread, messages: list[Message], deleted: list[str]
    ) -> None:
        """Put a thread's missed events in the inbox.

        Revisions go first, so that no answer uses retracted words. Posts are committed together, to keep their order.
        """
        entries = await self._database.read(missed.inbox_entries, thread, messages, deleted, search.since)
        if not entries:
            return
        revisions = [entry for entry in entries if isinstance(entry.event, SlackRevised)]
        others = [entry for entry in entries if not isinstance(entry.event, SlackRevised)]
        log.info("Missed Slack events were found", channel_id=thread.channel_id, ts=thread.ts, events=len(entries))
        for batch in filter(None, [revisions, others]):
            await self._database.write(_add_all, batch)
            await self._history.wait_for_inbox()
            await self._history.pause(0)


def _plan(session: Session, gap: SlackGapRecord) -> _Search:
    watermark = gaps.watermark(session)
    assert watermark, "the lease is in its row"
    earliest = gap.ended_at - _MAX_GAP
    since = max(gap.started_at - _OVERLAP, earliest, watermark.first_receiving_at).timestamp()
    gap = rows.changed(gap, started_at=max(gap.started_at, earliest))
    if gap.ended_at - gap.started_at < _QUICK_RESTART:
        return _Search(gap, since, more_pages=0, revised_within=timedelta(hours=1))
    return _Search(gap, since, more_pages=3, revised_within=timedelta(days=7))


def _changed_threads(listing: Listing, search: _Search, active: set[str]) -> dict[str, Message]:
    """The threads in which a channel's history shows something new, oldest first, each with a message that shows it."""
    return {
        message.thread_ts or message.ts: message
        for message in sorted(listing.messages.values(), key=lambda message: float(message.ts))
        if float(message.latest_reply or message.ts) > search.since
        or message.edited_after(search.since)
        or (message.subtype == "tombstone" and message.ts in active)
    }


def _add_all(session: Session, entries: list[SlackInboxRecord]) -> None:
    for entry in entries:
        inbox.add(session, entry)
