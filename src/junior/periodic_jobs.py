"""Background work: tasks that repeat, and tasks of which one at a time runs for each key."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine

import structlog

from junior.store.db.database import Database, Unavailable
from junior.store.db.formats import NewerRecord
from junior.store.db.signals import Signal

log = structlog.get_logger(__name__)

_LEFT_SECONDS = 10


async def repeat(chore: Callable[[], Awaitable[object]], seconds: float, sooner: asyncio.Event | None = None) -> None:
    """Do it every so many seconds, and whenever `sooner` is set."""
    sooner = sooner or asyncio.Event()
    while True:
        sooner.clear()
        await _logged(chore)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await sooner.wait()


@contextlib.asynccontextmanager
async def running(*chores: Coroutine[None, None, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        await _cancel(tasks)


async def with_grace(work: Coroutine[None, None, None], seconds: float) -> None:
    """If this is cancelled, `work` first gets that long to finish."""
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


class KeyedTasks:
    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._again: set[str] = set()

    def start(self, key: str, chore: Callable[[], Awaitable[object]], *, again: bool = False) -> None:
        """If that key's chore is under way, nothing starts. With `again`, it is then done once more."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run(key, chore))
        elif again:
            self._again.add(key)

    async def close(self) -> None:
        await _cancel(list(self._tasks.values()))

    async def _run(self, key: str, chore: Callable[[], Awaitable[object]]) -> None:
        try:
            await _logged(chore)
            while key in self._again:
                self._again.remove(key)
                await _logged(chore)
        finally:
            del self._tasks[key]


class KeyedSemaphore:
    """Lets only so many in at once for each key, in the order in which they came."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._in_use: weakref.WeakValueDictionary[str, asyncio.Semaphore] = weakref.WeakValueDictionary()

    def of(self, key: str) -> asyncio.Semaphore:
        return self._in_use.setdefault(key, asyncio.Semaphore(self._most))


async def _logged(chore: Callable[[], Awaitable[object]]) -> None:
    try:
        await chore()
    except Unavailable as error:
        log.warning("The database is unavailable", cause=str(error))
    except NewerRecord as error:
        log.warning("A background task is left for a newer process", cause=str(error))
        await asyncio.sleep(_LEFT_SECONDS)
    except Exception:
        log.exception("A background task failed")


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=5)
