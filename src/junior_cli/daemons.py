"""`junior serve` and `junior worker`: their signals and HTTP servers. `junior.runtime` lists what else they run."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator

from junior import runtime, settings
from junior.contract import Policy
from junior.observability import logs, traces
from junior.plugins.catalogue import Catalogue
from junior.security import addresses
from junior.settings import Settings
from junior.slack.client import Client
from junior.store.db import Database, Unavailable
from junior.worker.feed import Feed
from junior_cli import logins
from junior_cli.watchdog import Watchdog


def serve(host: str, port: int, *, with_worker: bool) -> None:
    from junior_api import app, server
    from junior_api.auth import oidc

    configured, catalogue, policy, watchdog = _start()

    async def run() -> None:
        def http(feed: Feed, slack: Client | None) -> contextlib.AbstractAsyncContextManager[object]:
            return server.serving(app.create(database, configured, feed, stop, slack, catalogue), listener)

        stop = _stop_on_signal(watchdog)
        async with runtime.server_process(database, configured, catalogue, agent, http):
            url = configured.junior_base_url or server.url(listener)
            with contextlib.suppress(Unavailable):
                if welcome := await database.write(logins.welcome, url):
                    logs.announce(welcome)
            logs.announce(f"Junior is listening on {server.url(listener)}")
            await stop.wait()

    with (
        traces.exporting(),
        server.listen(host, port) as listener,
        Database.open(configured.database_url, policy) as database,
    ):
        if not configured.junior_base_url and addresses.is_loopback(host):
            configured = configured.model_copy(update={"junior_base_url": server.url(listener)})
        oidc.client(configured)  # half a set-up is refused now, and not at the first login
        agent = runtime.load_agent(configured, catalogue, logs.announce) if with_worker else None
        asyncio.run(run())
    watchdog.exit_despite_threads(0)


def work(host: str, port: int | None) -> None:
    configured, catalogue, policy, watchdog = _start()

    async def run() -> None:
        stop = _stop_on_signal(watchdog)
        async with (
            contextlib.nullcontext() if port is None else _serving_metrics(database, configured, host, port),
            runtime.worker_process(database, configured, catalogue, agent),
        ):
            logs.announce("Junior's worker is running")
            await stop.wait()

    with traces.exporting(), Database.open(configured.database_url, policy) as database:
        agent = runtime.load_agent(configured, catalogue, logs.announce)
        asyncio.run(run())
    watchdog.exit_despite_threads(0)


def _start() -> tuple[Settings, Catalogue, Policy, Watchdog]:
    configured = settings.load()
    logs.configure(as_json=not sys.stderr.isatty())
    if not configured.slack_bot_token and (configured.slack_app_token or configured.slack_signing_secret):
        logs.announce("SLACK_BOT_TOKEN is not set, so Slack's events wait for a process that has it")
    catalogue = runtime.load_catalogue(logs.announce)
    return configured, catalogue, runtime.load_policy(catalogue), Watchdog(configured.junior_stop_seconds)


@contextlib.asynccontextmanager
async def _serving_metrics(database: Database, configured: Settings, host: str, port: int) -> AsyncIterator[None]:
    from junior_api import app, server

    with server.listen(host, port) as listener:
        async with server.serving(app.for_worker(database, configured), listener):
            logs.announce(f"Its metrics are at {server.url(listener)}/metrics")
            yield


def _stop_on_signal(watchdog: Watchdog) -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        watchdog.on_stop(number, stop.set)
    return stop
