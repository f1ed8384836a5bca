"""Runs a fake's aiohttp application on a loopback port, in a thread of its own."""

import abc
import asyncio
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from aiohttp import web


class Fake(abc.ABC):
    """A strict stand-in for an outside service. It listens at `url` while the context is entered."""

    name: str
    violations: list[str]

    @abc.abstractmethod
    def _app(self) -> web.Application: ...

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self.url = self._stack.enter_context(serving(self._app()))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def verify(self) -> None:
        """Fail if any request was unscripted, or broke the service's rules."""
        if self.violations:
            raise AssertionError(f"The fake {self.name} refused:\n" + "\n".join(self.violations))


@contextmanager
def serving(app: web.Application) -> Iterator[str]:
    """Yield the base URL."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    try:
        asyncio.run_coroutine_threadsafe(_listen(runner), loop).result()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _listen(runner: web.AppRunner) -> None:
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
