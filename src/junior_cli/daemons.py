"""`junior serve` and `junior worker`: the commands that run until they are stopped."""

import asyncio
import contextlib
import signal
import sys
from typing import TYPE_CHECKING

from junior import logs, settings
from junior.settings import Settings
from junior.store.database import Database
from junior.worker.feed import Feed

if TYPE_CHECKING:
    from junior.agent.loop import Agent


def serve(host: str, port: int, *, with_worker: bool) -> None:
    from junior_api import app, server

    configured = _start()

    async def run() -> None:
        stop, feed = _stop_on_signal(), Feed(database)
        async with (
            server.serving(app.create(database, feed, stop), listener),
            _working(database, configured, agent, feed),
        ):
            _say(f"Junior is listening on {server.url(listener)}")
            await stop.wait()

    with server.listen(host, port) as listener, Database.open(configured.database_url) as database:
        agent = _load_agent(configured) if with_worker else None
        asyncio.run(run())


def work() -> None:
    configured = _start()

    async def run() -> None:
        stop = _stop_on_signal()
        async with _working(database, configured, agent, Feed(database)):
            _say("Junior's worker is running")
            await stop.wait()

    with Database.open(configured.database_url) as database:
        agent = _load_agent(configured)
        asyncio.run(run())


def _start() -> Settings:
    configured = settings.load()
    logs.configure()
    return configured


def _load_agent(configured: Settings) -> "Agent":
    from junior.agent import models
    from junior.worker import startup

    if not configured.ai_model and models.chosen(configured) == models.TRIAL:
        _say(models.TRIAL_BANNER)
    return startup.load_agent(configured)


def _working(
    database: Database, configured: Settings, agent: "Agent | None", feed: Feed
) -> contextlib.AbstractAsyncContextManager[object]:
    if agent is None:
        return contextlib.nullcontext()
    from junior.worker import startup

    return startup.working(database, configured, agent, feed)


def _stop_on_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
