"""An event loop for an app's async tools, so that a blocking call in one of them does not freeze Junior's."""

import asyncio
import atexit
import contextlib
import contextvars
import functools
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from junior.agent.calls.threads import Job, ToolThreads

T = TypeVar("T")
P = ParamSpec("P")

BLOCKED_SECONDS = 10
_CLEANUP_SECONDS = 1

_caller_threads: contextvars.ContextVar[ToolThreads] = contextvars.ContextVar("caller_threads")


class LoopBlocked(Exception):
    """The loop has started nothing for `BLOCKED_SECONDS`. The work was withdrawn, and will never run there."""


class _Executor(ThreadPoolExecutor):
    """Gives `asyncio.to_thread` the threads of the tool that called it. asyncio accepts only this base class."""

    def __init__(self) -> None:
        super().__init__()
        self._outside_any_call = ToolThreads()

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return _caller_threads.get(self._outside_any_call).submit(functools.partial(function, *args, **kwargs))


class ToolLoop:
    def __init__(self) -> None:
        self._waiting_since: float | None = None

    @functools.cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.new_event_loop()
        loop.set_default_executor(_Executor())
        threading.Thread(target=_run_forever, args=[loop], name="app-tool-loop", daemon=True).start()
        atexit.register(_cancel_tasks_at_exit, loop)
        return loop

    async def run(self, work: Callable[[], Coroutine[None, None, T]], threads: ToolThreads) -> T:
        """Run `work` as a task of this loop, with the caller's context variables. Raises `LoopBlocked`."""
        if (since := self._waiting_since) is None:
            since = self._waiting_since = time.monotonic()
        if (seconds_left := since + BLOCKED_SECONDS - time.monotonic()) <= 0:
            raise LoopBlocked
        job: Job[T] = threads.new_job()
        task: asyncio.Task[T]

        def start() -> None:
            nonlocal task
            self._waiting_since = None
            if job.set_running_or_notify_cancel():
                _caller_threads.set(threads)
                task = self._loop.create_task(work())
                task.add_done_callback(lambda done: _copy_outcome(job, done))

        self._loop.call_soon_threadsafe(start)
        outcome = asyncio.wrap_future(job)
        try:
            await asyncio.wait([outcome], timeout=seconds_left)
            if not job.running() and job.cancel():
                raise LoopBlocked
            await asyncio.wait([outcome])
        except asyncio.CancelledError:
            outcome.add_done_callback(lambda late: late.cancelled() or late.exception())  # or asyncio would log it
            if not job.cancel():
                self._loop.call_soon_threadsafe(lambda: task.cancel())
                await asyncio.wait([outcome], timeout=_CLEANUP_SECONDS)
            raise
        return outcome.result()


def _copy_outcome(job: Job[T], task: asyncio.Task[T]) -> None:
    try:
        job.set_result(task.result())
    except BaseException as error:
        job.fail(error)


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while True:  # a tool may call `sys.exit` or `loop.stop`
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _cancel_tasks_at_exit(loop: asyncio.AbstractEventLoop) -> None:
    """Give the tasks that tools left in the background a moment for their `finally` blocks."""

    async def cancel_others() -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*filter(None, others), return_exceptions=True)

    with contextlib.suppress(TimeoutError):
        asyncio.run_coroutine_threadsafe(cancel_others(), loop).result(_CLEANUP_SECONDS)
