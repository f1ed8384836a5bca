"""The routes for load balancers and Prometheus: `/health`, `/ready` and `/metrics`."""

import asyncio
import contextlib
import functools
import math
from collections.abc import Callable
from typing import TypeVar

import prometheus_client
from cachetools import TTLCache
from litestar import Response, get

from junior.contract import Health
from junior.observability import metrics
from junior.store.db import Session, Unavailable
from junior.store.people import tokens
from junior.store.reports import backlog
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import Database
from junior_api.problems import Refusal

T = TypeVar("T")

_PROBE_SECONDS = 0.5  # a probe commonly waits one second
_SCRAPE_SECONDS = 2
_SILENT_SECONDS = 3
_REMEMBERED_SECONDS = 600

_scrapers: TTLCache[str, None] = TTLCache(math.inf, _REMEMBERED_SECONDS)
"""The digests of the tokens that have lately scraped this process."""


@get("/health", opt=callers.OPEN)
async def get_health() -> Health:
    return Health(status="ok")


@get("/ready", opt=callers.OPEN)
async def get_readiness(database: Database) -> Health:
    await _read_or_give_up(database, backlog.ping, _PROBE_SECONDS)
    try:
        await asyncio.wait_for(asyncio.to_thread(lambda: None), _SILENT_SECONDS)
    except TimeoutError:
        raise Refusal("overloaded", "No thread comes free to look up a name or to format a reply.") from None
    return Health(status="ok")


async def _authenticate_scraper(request: AnyRequest) -> None:
    """Authenticate a scrape. While the database is down, a token that has scraped lately is still accepted."""
    digest = tokens.digest(callers.credential(request))
    identify = functools.partial(callers.identify, request=request)
    try:
        request.state.caller = await _read_or_give_up(request.app.state.database, identify, _SCRAPE_SECONDS)
    except Refusal:
        _scrapers.pop(digest, None)
        raise
    except Unavailable:
        if digest not in _scrapers:
            raise
    _scrapers[digest] = None
    await request.app.state.limiter.require(request)


@get("/metrics", before_request=_authenticate_scraper)
async def get_metrics(request: AnyRequest, database: Database) -> Response[bytes]:
    waiting = None
    if "caller" in request.state:  # or the database has just failed to answer
        with contextlib.suppress(Unavailable):
            waiting = await _read_or_give_up(database, backlog.read, _SCRAPE_SECONDS)
    metrics.DATABASE_UP.set(waiting is not None)
    text = prometheus_client.generate_latest()
    if waiting:
        metrics.WAITING_INPUTS.set(waiting.inputs)
        metrics.WAITING_SLACK_EVENTS.set(waiting.slack_events)
        metrics.LONGEST_WAIT.set(waiting.longest_wait)
        text += prometheus_client.generate_latest(metrics.BACKLOG)
    return Response(text, media_type="text/plain; version=0.0.4")


async def _read_or_give_up(database: Database, work: Callable[[Session], T], timeout_seconds: float) -> T:
    """Read, or raise `Unavailable` if the database stays silent. The query cannot be stopped, so it is abandoned."""
    reading = asyncio.create_task(database.read(work, timeout_seconds=timeout_seconds))
    await asyncio.wait([reading], timeout=_SILENT_SECONDS)
    if not reading.done():
        reading.add_done_callback(lambda late: late.cancelled() or late.exception())  # or asyncio would log its fault
        raise Unavailable("it does not answer")
    return reading.result()
