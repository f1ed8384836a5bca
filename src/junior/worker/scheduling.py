"""The worker: it drains the Conversations that wakes and its sweep bring, and keeps their leases alive."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Self, TypeVar

from junior import chores
from junior.settings import Settings
from junior.store import leases
from junior.store.database import Database
from junior.store.leases import Lease
from junior.store.session import Session

T = TypeVar("T")

SWEEP_SECONDS = 1.0


class Worker:
    def __init__(
        self, database: Database, settings: Settings, drain: Callable[[Lease], Awaitable[None]], only: str | None = None
    ) -> None:
        """With `only`, it works on that Conversation and its children, and leaves the rest to other workers."""
        self._database = database
        self._settings = settings
        self._drain = drain
        self._only = only
        self._drains: dict[Lease, asyncio.Task[None]] = {}
        self._held: set[Lease] = set()
        self._stopping = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Work in the background. On the way out, what is unfinished is handed back."""
        background = [
            chores.repeat(self._sweep, SWEEP_SECONDS),
            chores.repeat(self._renew, min(SWEEP_SECONDS, self._settings.junior_lease_seconds / 3)),
        ]
        if not self._database.is_sqlite and not self._only:
            from junior.store import queue  # Procrastinate is slow to import, and SQLite has no use for it

            background.append(queue.receive_wakes(self._database.engine.url, self.wake))
        tasks = [asyncio.create_task(chore) for chore in background]
        self._database.listeners.append(self._on_commit)
        try:
            yield self
        finally:
            self._stopping = True
            self._database.listeners.remove(self._on_commit)
            tasks += self._drains.values()
            for task in tasks:
                _cancel_once(task)
            await asyncio.wait(tasks, timeout=5)

    def wake(self, conversation_id: str) -> None:
        if len(self._drains) < self._settings.junior_concurrency:  # otherwise a later sweep finds it
            self._start(Lease(conversation_id))

    async def submit(self, conversation_id: str, admit: Callable[[Session], T]) -> T:
        """Commit `admit` and take the lease together, so that no other worker on this database gets there first."""
        lease = Lease(conversation_id)

        def admit_and_take(session: Session) -> tuple[T, bool]:
            return admit(session), leases.take(session, lease, self._settings.junior_lease_seconds)

        admitted, taken = await self._database.write(admit_and_take)
        if taken:
            self._start(lease)
        return admitted

    async def idle(self) -> None:
        """Wait until no Conversation is being drained."""
        while self._drains:
            await asyncio.wait(self._drains.values())

    def _start(self, lease: Lease) -> None:
        if not self._stopping:
            self._drains[lease] = asyncio.ensure_future(self._drain(lease))
            self._drains[lease].add_done_callback(lambda _: self._forget(lease))

    def _forget(self, lease: Lease) -> None:
        del self._drains[lease]
        self._held.discard(lease)

    def _on_commit(self, session: Session) -> None:
        for conversation_id, conversation in session.locked.items():
            if (lease := Lease(conversation_id, conversation.lease_token or "")) in self._drains:
                self._held.add(lease)
        if session.revoked:
            self._stop([lease for lease in self._drains if lease.token in session.revoked])
        for conversation_id in session.woken:
            tree = {conversation_id, session.locked[conversation_id].parent_conversation_id}
            if self._only in tree if self._only else self._database.is_sqlite:
                self.wake(conversation_id)

    async def _sweep(self) -> None:
        due = await self._database.read(
            lambda session: leases.due(session, self._settings.junior_concurrency, self._only)
        )
        busy = {lease.conversation_id for lease in self._drains}
        for conversation_id in due:
            if conversation_id not in busy:
                self.wake(conversation_id)

    async def _renew(self) -> None:
        """This is also how a worker learns that another process has cancelled its Turn."""
        if held := list(self._held):
            seconds = self._settings.junior_lease_seconds
            self._stop(await self._database.write(lambda session: leases.renew(session, held, seconds)))

    def _stop(self, lost: list[Lease]) -> None:
        for lease in lost:
            if task := self._drains.get(lease):
                _cancel_once(task)


def _cancel_once(task: asyncio.Task[None]) -> None:
    if not task.cancelling():  # a second time would cut its hand-back short
        task.cancel()
