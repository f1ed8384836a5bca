"""Runs background jobs: on a timer, after a signal, or one at a time for each key."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable

import structlog

from junior.store.conversations import conversations
from junior.store.db import BadRecord, Database, NewerRecord, Session, Unavailable
from junior.store.db.signals import Signal

log = structlog.get_logger(__name__)

_NEWER_RECORD_PAUSE_SECONDS = 10


async def repeat(job: Callable[[], Awaitable[object]], seconds: float, sooner: asyncio.Event | None = None) -> None:
    """Run a job every so many seconds, and whenever `sooner` is set. A failure is logged, and the job goes on."""
    sooner = sooner or asyncio.Event()
    while True:
        sooner.clear()
        await _run_logged(job)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await sooner.wait()


@contextlib.asynccontextmanager
async def running(*jobs: Coroutine[None, None, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        await _cancel(tasks)


async def with_grace(work: Coroutine[None, None, None], seconds: float) -> None:
    """Await `work`, and on cancellation give it that many seconds to finish."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(task, seconds)
        raise
    task.result()


@contextlib.asynccontextmanager
async def sweeping(
    database: Database, sweep: Callable[[], Awaitable[object]], signal: Signal[object]
) -> AsyncIterator[None]:
    """Sweep each second, and at once after a commit of this process that sends the signal."""
    sooner = asyncio.Event()
    with database.subscribe(signal, lambda _: sooner.set()):
        async with running(repeat(sweep, 1, sooner)):
            yield


async def expiring(
    database: Database, noun: str, lapsed: Callable[[Session], Iterable[str]], expire: Callable[[Session, str], None]
) -> None:
    """Expire each record that has lapsed, every second. One with a bad row is logged once, and holds up no other."""
    set_aside: set[str] = set()

    async def sweep() -> None:
        for record_id in await database.read(lapsed):
            if record_id in set_aside:
                continue
            try:
                with contextlib.suppress(conversations.NotFound):  # it has just been purged
                    await database.write(expire, record_id)
            except (BadRecord, NewerRecord) as error:
                log.error(f"A lapsed {noun} is set aside", record_id=record_id, cause=str(error))
                set_aside.add(record_id)

    await repeat(sweep, 1)


class KeyedTasks:
    """Runs at most one background job at a time for each key."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._again: set[str] = set()

    def start(self, key: str, job: Callable[[], Awaitable[object]], *, again: bool = False) -> None:
        """Start a job, unless that key has one running. With `again`, the running job is then repeated once."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run(key, job))
        elif again:
            self._again.add(key)

    async def aclose(self, grace_seconds: float = 0) -> None:
        """Cancel the jobs that are still running after `grace_seconds`."""
        if self._tasks and grace_seconds:
            await asyncio.wait(self._tasks.values(), timeout=grace_seconds)
        await _cancel(list(self._tasks.values()))

    async def _run(self, key: str, job: Callable[[], Awaitable[object]]) -> None:
        try:
            await _run_logged(job)
            while key in self._again:
                self._again.remove(key)
                await _run_logged(job)
        finally:
            del self._tasks[key]


class KeyedSemaphore:
    """Gives each key its own semaphore, which lasts while anyone holds or awaits it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._in_use: weakref.WeakValueDictionary[str, asyncio.Semaphore] = weakref.WeakValueDictionary()

    def for_key(self, key: str) -> asyncio.Semaphore:
        return self._in_use.setdefault(key, asyncio.Semaphore(self._limit))


async def _run_logged(job: Callable[[], Awaitable[object]]) -> None:
    try:
        await job()
    except Unavailable as error:
        log.warning("The database is unavailable", cause=str(error))
    except NewerRecord as error:
        log.warning("A background task is left for a newer process", cause=str(error))
        await asyncio.sleep(_NEWER_RECORD_PAUSE_SECONDS)
    except Exception:
        log.exception("A background task failed")


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=5)
