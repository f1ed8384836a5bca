"""Every route that the server has, from its own table. The OpenAPI document leaves the pages out."""

import asyncio
import functools
import tempfile

from junior.settings import Settings
from junior.store.db import Database
from junior.worker.feed import Feed
from junior_api import app


@functools.cache
def handlers():
    """Each handler, by its method and path, such as `("GET", "/review/{itemId}")`."""
    with tempfile.TemporaryDirectory() as folder, Database.open(f"sqlite:///{folder}/routes.db") as database:
        routes = app.create(database, Settings(), Feed(database), asyncio.Event()).routes
    return {
        (method, route.path_format): handler
        for route in routes
        for handler in route.route_handlers
        for method in handler.http_methods - {"OPTIONS"}
    }


def dashboard():
    """The method and path of each page and form of the dashboard."""
    return sorted(route for route, handler in handlers().items() if handler.opt.get("dashboard"))
