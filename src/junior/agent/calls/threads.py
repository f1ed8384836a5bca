"""The threads of one app tool. Each tool has its own, so a tool that hangs takes none from Junior or another tool."""

import asyncio
import collections
import contextvars
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

MAX_THREADS = 100


class Job(Future[T]):
    """A piece of a tool's work, which runs off Junior's thread."""

    abandoned = False
    """Its caller has stopped waiting."""

    def cancel(self) -> bool:
        self.abandoned = True
        return super().cancel()

    def fail(self, error: BaseException) -> None:
        is_fatal = isinstance(error, StopIteration | SystemExit | KeyboardInterrupt)  # to the event loop that gets it
        self.set_exception(RuntimeError(f"the tool raised {error!r}") if is_fatal else error)


class ToolThreads:
    """A pool of daemon threads. With `ThreadPoolExecutor`, one hung call would keep Python from exiting."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads = 0
        self._queue: collections.OrderedDict[Job[Any], Callable[[], object]] = collections.OrderedDict()
        self._unfinished: set[Job[Any]] = set()

    @property
    def hung(self) -> int:
        """How many jobs still run, though their calls timed out or were cancelled."""
        with self._lock:
            return sum(job.abandoned for job in self._unfinished)

    def new_job(self) -> Job[Any]:
        job: Job[Any] = Job()
        with self._lock:
            self._unfinished.add(job)
        job.add_done_callback(self._forget)
        return job

    async def run(self, work: Callable[[], T]) -> T:
        """Like `asyncio.to_thread`, in this pool."""
        return await asyncio.wrap_future(self.submit(functools.partial(contextvars.copy_context().run, work)))

    def submit(self, work: Callable[[], T]) -> Job[T]:
        job = self.new_job()
        with self._lock:
            if self._threads < MAX_THREADS:
                threading.Thread(target=self._work, name="app-tool", daemon=True).start()
                self._threads += 1
            self._queue[job] = work
        return job

    def _forget(self, job: Future[Any]) -> None:
        assert isinstance(job, Job)
        with self._lock:
            self._unfinished.discard(job)
            self._queue.pop(job, None)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._threads -= 1
                    return
                job, work = self._queue.popitem(last=False)
            if job.set_running_or_notify_cancel():
                try:
                    job.set_result(work())
                except BaseException as error:
                    job.fail(error)
