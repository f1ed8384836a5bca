"""Takes each stored webhook into its Conversation, once GitHub has said how things stand now."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import structlog

from junior import periodic_jobs
from junior.contract import GithubChange, GithubInboxRecord
from junior.github import payloads, readers, repositories
from junior.github.client import Client, GithubError, Gone, PermanentError, TransientError
from junior.github.inbound import admission, context, mentions, revisions
from junior.github.outbound import posting
from junior.github.repositories import Repository
from junior.store.db import Database, Session, signals
from junior.store.github import inbox, issues

log = structlog.get_logger(__name__)

T = TypeVar("T")

NOT_ALLOWED = (
    "@{}, I take requests only from members of the team who can write to this repository, and who have linked their "
    "GitHub account under Settings in my dashboard. Once you have, mention me again."
)
CHANGED = "@{}, your comment was changed before I could read it. If the request still stands, mention me again."

_LEFT_BEHIND_SECONDS = 3
_LANES_AT_ONCE = 4
_NOTICE_EVERY = timedelta(days=1)
_SETTLE_PAUSES, _BACK_OFF_PAUSES = 10, 30
"""Waits, in units of JUNIOR_RETRY_SECONDS."""


class _Unsettled(Exception):
    """GitHub's API shows another text than its webhooks did. It may lag behind them, or one may be on its way."""


class Intake:
    """The background job that empties the inbox. Any number of processes may run one: two only ask GitHub twice."""

    def __init__(self, client: Client, database: Database) -> None:
        self._client, self._database = client, database
        self._lanes = periodic_jobs.KeyedTasks()
        self._slots = asyncio.Semaphore(_LANES_AT_ONCE)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with contextlib.aclosing(self._lanes):
            with self._database.subscribe(signals.GITHUB_EVENT_STORED, self._on_event):
                async with periodic_jobs.running(periodic_jobs.repeat(self._sweep, 1)):
                    yield

    def _on_event(self, lane: str) -> None:
        self._lanes.start(lane, functools.partial(self._empty_lane, lane), again=True)

    async def _sweep(self) -> None:
        for lane in await self._database.read(inbox.lanes, _LEFT_BEHIND_SECONDS):
            self._lanes.start(lane, functools.partial(self._empty_lane, lane))

    async def _empty_lane(self, lane: str) -> None:
        """A webhook that fails stays, with those behind it, so that mending the cause loses nothing."""
        pause, failures = self._client.retry_seconds, 0
        while entry := await self._database.read(inbox.first, lane):
            try:
                async with self._slots:
                    await self._take_in(entry)
                failures = 0
            except _Unsettled:
                await asyncio.sleep(pause)
            except TransientError as error:
                log.warning("GitHub does not answer, so its comments wait", cause=str(error))
                failures += 1
                await asyncio.sleep(max(error.retry_after, min(failures, _BACK_OFF_PAUSES) * pause))
            except PermanentError as error:
                log.error("GitHub refuses the App, so its comments wait: run `junior check`", cause=str(error))
                await asyncio.sleep(_BACK_OFF_PAUSES * pause)
            except Exception:
                await asyncio.sleep(_BACK_OFF_PAUSES * pause)
                raise

    async def _take_in(self, entry: GithubInboxRecord) -> None:
        change, app = entry.change, await self._client.app()
        try:
            if change.marker and app.is_author(change.sender_login):  # the deletion of a doubled reply
                await self._take(entry)
            elif change.action == "deleted":
                await self._revise(entry, None, app, is_authors=False)
            elif await self._is_new_request(entry, app):
                await self._ask(entry, app)
            elif change.action == "edited":
                await self._follow_edit(entry, app)
            else:
                await self._take(entry)
        except Gone as error:
            log.info("A comment's issue is gone", repository=entry.repository, number=entry.number, cause=str(error))
            await self._take(entry)

    async def _is_new_request(self, entry: GithubInboxRecord, app: payloads.App) -> bool:
        """An edit asks only if its author has added the mention by it."""
        change = entry.change
        if change.by_bot or not _is_authors(change):
            return False
        now, before = await asyncio.to_thread(
            lambda: [mentions.is_in(text or "", app.slug) for text in (change.text, change.previous_text)]
        )
        return now and not before and not await self._database.read(admission.is_known, entry)

    async def _ask(self, entry: GithubInboxRecord, app: payloads.App) -> None:
        change = entry.change
        account = await self._database.read(admission.member_account, change.author_id, change.author_login)
        if not (account or change.by_insider):  # a stranger costs no call, and gets no answer
            await self._pass_over(entry, app)
            return
        repository = await Repository.open(self._client, entry.repository, entry.repository_id)
        if not (account and await repository.access(account) == "write"):
            await self._tell(repository, entry, NOT_ALLOWED, f"not-allowed:{change.author_id}")
            await self._pass_over(entry, app)
            return
        now, same = await self._read_again(repository, entry)
        if (text := _authors_text(now.body or "", same) if now else None) is None:
            self._require_settled(entry, same)
        if now and text is None:
            await self._tell(repository, entry, CHANGED, f"changed:{change.comment.comment_id}")
        if now is None or text is None or not await asyncio.to_thread(mentions.is_in, text, app.slug):
            await self._take(entry)
            return
        issue = await repository.issue(entry.number)
        around = await context.read(repository, issue, context.Said(change.comment, now))
        known = await self._database.read(issues.conversation_of, repository.location(entry.number))
        departed = await readers.departed(repository, self._database, known, [account.person_id]) if known else []
        request = admission.Request(account, mentions.request(text, app.slug), around, app, departed)
        if await self._take(entry, functools.partial(admission.admit, entry=entry, request=request)):
            self._lanes.start(f"react {entry.key}", functools.partial(_react, repository, entry))

    async def _pass_over(self, entry: GithubInboxRecord, app: payloads.App) -> None:
        """The words stay on GitHub, and are context for the next Turn."""
        await (self._follow_edit(entry, app) if entry.change.action == "edited" else self._take(entry))

    async def _follow_edit(self, entry: GithubInboxRecord, app: payloads.App) -> None:
        if not await self._database.read(revisions.is_held, entry):
            await self._take(entry)
            return
        repository = await Repository.open(self._client, entry.repository, entry.repository_id)
        now, same = await self._read_again(repository, entry)
        told = [each for each in same if now and each.text == (now.body or "")]
        if not told:
            self._require_settled(entry, same)
        if now is None and entry.change.comment.comment_kind == "description":  # it may only have moved
            await self._take(entry)
        else:
            await self._revise(entry, now, app, is_authors=any(map(_is_authors, told)))

    async def _revise(
        self, entry: GithubInboxRecord, now: payloads.Comment | None, app: payloads.App, *, is_authors: bool
    ) -> None:
        await self._take(entry, lambda session: revisions.apply(session, entry, now, app, is_authors=is_authors))
        # SQLite's log holds the old words.
        self._lanes.start("scrub", functools.partial(self._database.scrub, rewrite=False), again=True)

    async def _tell(self, repository: Repository, entry: GithubInboxRecord, text: str, marker: str) -> None:
        """Give a notice, once a day for that marker, as far as GitHub allows it."""
        spot = posting.Spot(repository, entry.number, entry.change.comment.thread_id)
        with contextlib.suppress(PermanentError):
            await posting.post_once(
                spot, text.format(entry.change.author_login), marker, entry.created_at - _NOTICE_EVERY
            )

    async def _read_again(
        self, repository: Repository, entry: GithubInboxRecord
    ) -> tuple[payloads.Comment | None, list[GithubChange]]:
        """The comment as it stands, since webhooks come in any order, and what this one and later ones say of it."""
        now = await repository.comment(entry.number, entry.change.comment)
        return now, [entry.change, *await self._database.read(inbox.other_changes, entry)]

    def _require_settled(self, entry: GithubInboxRecord, same: Sequence[GithubChange]) -> None:
        is_young = (datetime.now(UTC) - entry.created_at).total_seconds() < _SETTLE_PAUSES * self._client.retry_seconds
        if is_young and not any(each.action == "deleted" for each in same):
            raise _Unsettled

    async def _take(self, entry: GithubInboxRecord, write: Callable[[Session], T] | None = None) -> T | None:
        return await self._database.write(
            lambda session: write(session) if inbox.take(session, entry) and write else None, background=True
        )


def _is_authors(change: GithubChange) -> bool:
    """An edit of an issue's title repeats the description, whoever wrote that last."""
    return change.sender_id == change.author_id and change.text != change.previous_text


def _authors_text(now: str, same: Sequence[GithubChange]) -> str | None:
    """The newest text that its author wrote, unless someone else has since taken words out of it."""
    own = [each.text for each in same if _is_authors(each)]
    return now if now in own else None if revisions.has_lost_words(own[-1], now) else own[-1]


async def _react(repository: Repository, entry: GithubInboxRecord) -> None:
    """Show that the mention was seen. A review takes no reactions."""
    comment = entry.change.comment
    if comment.comment_kind != "review":
        with contextlib.suppress(GithubError):
            async with repository.writing():
                path = repositories.path_of(entry.number, comment.comment_kind, comment.comment_id)
                await repository.write("POST", f"{path}/reactions", {"content": "eyes"})
