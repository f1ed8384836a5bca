"""`junior serve` and `junior worker`: the commands that run until they are stopped."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from typing import TYPE_CHECKING

from junior import periodic_jobs, settings
from junior.observability import logs, traces
from junior.plugins import catalogue
from junior.plugins.catalogue import Catalogue
from junior.plugins.oauth.connections import Connections
from junior.security import addresses
from junior.settings import Settings
from junior.slack import client
from junior.slack.cards.responses import Responder
from junior.slack.inbound import socket_mode
from junior.slack.inbound.catch_up import gaps, watermark
from junior.slack.inbound.commands import Commands
from junior.slack.inbound.intake import Intake
from junior.store.db.database import Database, Unavailable
from junior.worker.feed import Feed
from junior_cli import logins
from junior_cli.watchdog import Watchdog

if TYPE_CHECKING:
    from junior.agent.definition import Agent


def serve(host: str, port: int, *, with_worker: bool) -> None:
    from junior_api import app, server
    from junior_api.auth import oidc

    configured, found = _start()
    watchdog = Watchdog(configured.junior_stop_seconds)

    async def run() -> None:
        stop = _stop_on_signal(watchdog)
        async with (
            Feed(database).relaying() as feed,
            client.connected(configured) as slack,
            server.serving(app.create(database, configured, feed, stop, slack, found), listener),
            _working(database, configured, agent, feed, slack, found),
            periodic_jobs.running(*_receiving(configured, database, slack, found)),
        ):
            url = configured.junior_base_url or server.url(listener)
            with contextlib.suppress(Unavailable):
                if welcome := await database.write(lambda session: logins.welcome(session, url)):
                    logs.announce(welcome)
            logs.announce(f"Junior is listening on {server.url(listener)}")
            await stop.wait()

    with traces.exporting(), server.listen(host, port) as listener, Database.open(configured.database_url) as database:
        if not configured.junior_base_url and addresses.is_loopback(host):
            configured = configured.model_copy(update={"junior_base_url": server.url(listener)})
        oidc.client(configured)  # half a set-up is refused now, and not at the first login
        agent = _load_agent(configured, found) if with_worker else None
        asyncio.run(run())
    watchdog.exit_despite_threads(0)


def work(host: str, port: int | None) -> None:
    configured, found = _start()
    watchdog = Watchdog(configured.junior_stop_seconds)

    async def run() -> None:
        stop = _stop_on_signal(watchdog)
        async with (
            Feed(database).relaying() as feed,
            client.connected(configured) as slack,
            contextlib.nullcontext() if port is None else _watched(database, configured, host, port),
            _working(database, configured, agent, feed, slack, found),
        ):
            logs.announce("Junior's worker is running")
            await stop.wait()

    with traces.exporting(), Database.open(configured.database_url) as database:
        agent = _load_agent(configured, found)
        asyncio.run(run())
    watchdog.exit_despite_threads(0)


def _start() -> tuple[Settings, Catalogue]:
    configured = settings.load()
    logs.configure(as_json=not sys.stderr.isatty())
    if not configured.slack_bot_token and (configured.slack_app_token or configured.slack_signing_secret):
        logs.announce("SLACK_BOT_TOKEN is not set, so Slack's events wait for a process that has it")
    found = catalogue.load()
    for fault in found.faults:
        logs.announce(f"Left out: {fault}")
    return configured, found


def _load_agent(configured: Settings, found: Catalogue) -> "Agent":
    from junior import runtime
    from junior.agent.models import providers

    if providers.is_on_trial(configured):
        logs.announce(providers.TRIAL_BANNER)
    return runtime.load_agent(configured, found)


@contextlib.asynccontextmanager
async def _working(
    database: Database,
    configured: Settings,
    agent: "Agent | None",
    feed: Feed,
    slack: client.Client | None,
    found: Catalogue,
) -> AsyncIterator[None]:
    """Take in Slack's events and, with an agent, run Turns."""
    async with contextlib.AsyncExitStack() as stack:
        if slack:
            await stack.enter_async_context(Intake(slack, database).running())
            await stack.enter_async_context(gaps.running(slack, database))
        if agent:
            from junior import runtime

            await stack.enter_async_context(runtime.working(database, configured, agent, feed, slack, found))
        yield


@contextlib.asynccontextmanager
async def _watched(database: Database, configured: Settings, host: str, port: int) -> AsyncIterator[None]:
    from junior_api import app, server

    with server.listen(host, port) as listener:
        async with server.serving(app.for_worker(database, configured), listener):
            logs.announce(f"Its metrics are at {server.url(listener)}/metrics")
            yield


def _receiving(
    configured: Settings, database: Database, slack: client.Client | None, found: Catalogue
) -> list[Coroutine[None, None, None]]:
    """What runs to receive Slack's events. Socket Mode advances the watermark itself, while it is connected."""
    if not configured.slack_app_token:
        return [watermark.advance(configured, database)] if configured.slack_signing_secret else []
    commands = Commands(slack, Connections(database, configured, found.plugins))
    return [socket_mode.listen(configured, database, Responder(slack, database), commands)]


def _stop_on_signal(watchdog: Watchdog) -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        watchdog.on_stop(number, stop.set)
    return stop
