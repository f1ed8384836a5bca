"""Builds the web application from its routes."""

import asyncio
import importlib
import pkgutil
from collections.abc import Callable, Sequence
from types import ModuleType

from litestar import Litestar, Response, Router
from litestar.datastructures import State
from litestar.di import Provide
from litestar.handlers import HTTPRouteHandler

from junior.plugins.catalogue import EMPTY, Catalogue
from junior.plugins.oauth.connections import Connections
from junior.settings import Settings
from junior.slack.cards.responses import Responder
from junior.slack.client import Client
from junior.slack.inbound.commands import Commands
from junior.slack.members.rechecks import Rechecks
from junior.store.db import Database
from junior.worker.feed import Feed
from junior.worker.places import Places
from junior_api import bodies, dashboard, parameters, problems, routes
from junior_api.auth import callers, rate_limit
from junior_api.dashboard import refusals, review
from junior_api.html import assets
from junior_api.routes import connections, monitoring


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
    places = Places(slack, database, settings)
    pages = Router("/", route_handlers=_handlers(dashboard), opt={"dashboard": True})
    return _build(
        [*_handlers(routes), assets.get_static_file, pages],
        database,
        settings,
        on_error=refusals.respond,
        feed=feed,
        closing=closing,
        places=places,
        connections=accounts,
        responder=Responder(slack, database),
        commands=Commands(slack, database, accounts, settings.junior_base_url),
        rechecks=Rechecks(places.slack.membership) if slack else None,
    )


def for_worker(database: Database, settings: Settings) -> Litestar:
    """Build the health and metrics routes alone, for `junior worker`."""
    return _build(_handlers(monitoring), database, settings)


def for_callbacks(accounts: Connections) -> Litestar:
    """Build the OAuth callback routes alone, for connecting a plugin from the terminal."""
    handlers = [connections.finish_authorization, assets.get_static_file]
    return _build(handlers, accounts.database, accounts.settings, connections=accounts, at_terminal=True)


def _build(
    handlers: Sequence[HTTPRouteHandler | Router],
    database: Database,
    settings: Settings,
    on_error: Callable[[bodies.AnyRequest, Exception], Response[str]] = problems.respond,
    **services: object,
) -> Litestar:
    """Set Litestar up. A handler gets a service as the argument of that name, or from `request.app.state`."""
    services |= {"database": database, "settings": settings, "limiter": rate_limit.Limiter(settings.junior_rate_limit)}
    providers: dict[str, Callable[..., object]] = {name: _constant(service) for name, service in services.items()}
    providers |= {"caller": callers.caller, "conversation_id": parameters.conversation_id, "page": parameters.page}
    return Litestar(
        handlers,
        state=State(services),
        dependencies={name: Provide(provider, sync_to_thread=False) for name, provider in providers.items()},
        before_request=_authenticate,
        exception_handlers={Exception: on_error},
        response_class=bodies.ContractResponse,
        request_max_body_size=bodies.MAX_BYTES,
        openapi_config=None,
        logging_config=None,
    )


def _constant(service: object) -> Callable[[], object]:
    return lambda: service


def _handlers(module: ModuleType) -> list[HTTPRouteHandler]:
    """The route handlers of a module, or of every module in a package."""
    found = [value for value in vars(module).values() if isinstance(value, HTTPRouteHandler)]
    for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}."):
        found += _handlers(importlib.import_module(child.name))
    return found


async def _authenticate(request: bodies.AnyRequest) -> Response[None] | None:
    """Authenticate every request and apply the rate limit, before its handler runs."""
    if request.method == "OPTIONS":  # Litestar's own answer names only the first method of a path
        route = next(route for route in request.app.routes if route.path_format == request.scope["path_template"])
        return Response(None, status_code=204, headers={"Allow": ", ".join(sorted(route.methods))})
    await callers.require(request)
    limiter: rate_limit.Limiter = request.app.state.limiter
    await limiter.require(request)
    await callers.recheck(request)
    await review.count_awaiting(request)
    return None
