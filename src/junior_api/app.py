"""Builds the web application from its routes."""

import asyncio

from litestar import Litestar, Response, Router
from litestar.datastructures import State
from litestar.di import Provide

from junior.plugins.catalogue import EMPTY, Catalogue
from junior.plugins.oauth.connections import Connections
from junior.settings import Settings
from junior.slack.cards.responses import Responder
from junior.slack.client import Client
from junior.slack.destinations import Places
from junior.slack.inbound.commands import Commands
from junior.slack.members.rechecks import Rechecks
from junior.store.db.database import Database
from junior.worker.feed import Feed
from junior_api import bodies, dashboard, methods, parameters, problems
from junior_api.auth import callers, rate_limit
from junior_api.dashboard import refusals
from junior_api.html import assets
from junior_api.routes import (
    connections,
    conversations,
    files,
    internal,
    memories,
    monitoring,
    reference,
    reports,
    review,
    streams,
    tasks,
    tokens,
    wakes,
    watches,
    webhooks,
)


async def _authenticate(request: bodies.AnyRequest) -> Response[None] | None:
    """Authenticate every request and apply the rate limit, before its handler runs."""
    if request.method == "OPTIONS":
        return methods.allowed(request)
    await callers.require(request)
    limiter: rate_limit.Limiter = request.app.state.limiter
    await limiter.require(request)
    await callers.recheck(request)
    return None


def create(
    database: Database,
    settings: Settings,
    feed: Feed,
    closing: asyncio.Event,
    slack: Client | None = None,
    catalogue: Catalogue = EMPTY,
) -> Litestar:
    """Build the API and the dashboard. Set `closing` to end the event streams, so that the server can stop."""
    accounts = Connections(database, settings, catalogue.plugins)
    commands = Commands(slack, database, accounts, settings.junior_base_url)
    limiter = rate_limit.Limiter(settings.junior_rate_limit)
    places, responder = Places(slack, database), Responder(slack, database)
    rechecks = Rechecks(places.membership) if slack else None
    return Litestar(
        [
            *monitoring.ROUTES,
            *reference.ROUTES,
            *conversations.ROUTES,
            *files.ROUTES,
            *reports.ROUTES,
            streams.stream_events,
            *tasks.ROUTES,
            *watches.ROUTES,
            *wakes.ROUTES,
            *review.ROUTES,
            *memories.ROUTES,
            *connections.ROUTES,
            *tokens.ROUTES,
            *webhooks.ROUTES,
            internal.run_retention,
            assets.get_static_file,
            Router("/", route_handlers=dashboard.ROUTES, opt={"dashboard": True}),
        ],
        state=State(
            {
                "database": database,
                "settings": settings,
                "feed": feed,
                "closing": closing,
                "limiter": limiter,
                "rechecks": rechecks,
            }
        ),
        dependencies={
            "database": Provide(lambda: database, sync_to_thread=False),
            "settings": Provide(lambda: settings, sync_to_thread=False),
            "catalogue": Provide(lambda: catalogue, sync_to_thread=False),
            "places": Provide(lambda: places, sync_to_thread=False),
            "responder": Provide(lambda: responder, sync_to_thread=False),
            "connections": Provide(lambda: accounts, sync_to_thread=False),
            "commands": Provide(lambda: commands, sync_to_thread=False),
            "caller": Provide(callers.caller, sync_to_thread=False),
            "conversation_id": Provide(parameters.conversation_id, sync_to_thread=False),
            "page": Provide(parameters.page, sync_to_thread=False),
        },
        before_request=_authenticate,
        exception_handlers={Exception: refusals.respond},
        request_max_body_size=bodies.MAX_BYTES,
        openapi_config=None,
        logging_config=None,
    )


def for_worker(database: Database, settings: Settings) -> Litestar:
    """Build the health and metrics routes alone, for `junior worker`."""
    return Litestar(
        monitoring.ROUTES,
        state=State(
            {"database": database, "settings": settings, "limiter": rate_limit.Limiter(settings.junior_rate_limit)}
        ),
        dependencies={"database": Provide(lambda: database, sync_to_thread=False)},
        before_request=_authenticate,
        exception_handlers={Exception: problems.respond},
        openapi_config=None,
        logging_config=None,
    )


def for_callbacks(accounts: Connections) -> Litestar:
    """Build the OAuth callback routes alone, for connecting a plugin from the terminal."""
    database, settings = accounts.database, accounts.settings
    return Litestar(
        [*connections.CALLBACKS, assets.get_static_file],
        state=State({"database": database, "settings": settings, "at_terminal": True}),
        dependencies={
            "database": Provide(lambda: database, sync_to_thread=False),
            "settings": Provide(lambda: settings, sync_to_thread=False),
            "connections": Provide(lambda: accounts, sync_to_thread=False),
        },
        exception_handlers={Exception: problems.respond},
        openapi_config=None,
        logging_config=None,
    )
