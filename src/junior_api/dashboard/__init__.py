"""The dashboard: one module for each page."""

from litestar.handlers import HTTPRouteHandler

from junior_api.dashboard import listing, login, overview, review, settings, timeline
from junior_api.dashboard.automations import editor, tasks, watches
from junior_api.dashboard.conversation import chat, page, stream

ROUTES: list[HTTPRouteHandler] = [
    *listing.ROUTES,
    *page.ROUTES,
    *chat.ROUTES,
    *stream.ROUTES,
    *timeline.ROUTES,
    *review.ROUTES,
    *tasks.ROUTES,
    *editor.ROUTES,
    *watches.ROUTES,
    *overview.ROUTES,
    *login.ROUTES,
    *settings.ROUTES,
]
