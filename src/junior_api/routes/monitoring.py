"""What a load balancer and Prometheus ask of a process."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable
from typing import TypeVar

import prometheus_client
from litestar import Response, get

from junior.contract import Health
from junior.observability import metrics
from junior.store.db.database import Unavailable
from junior.store.db.session import Session
from junior.store.people import tokens
from junior.store.reports import backlog
from junior_api import bodies
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import Database
from junior_api.problems import Refusal

T = TypeVar("T")

_PROBE_SECONDS = 0.5  # a probe commonly waits one second
_SCRAPE_SECONDS = 2
_SILENT_SECONDS = 3
_REMEMBERED_SECONDS = 600

_scraped_at: dict[str, float] = {}
"""By the digest of each token that has lately scraped this process."""


@get("/health", opt=callers.OPEN)
async def get_health() -> Response[bytes]:
    return bodies.reply(Health(status="ok"))


@get("/ready", opt=callers.OPEN)
async def get_readiness(database: Database) -> Response[bytes]:
    await _read_promptly(database, backlog.ping, _PROBE_SECONDS)
    try:
        await asyncio.wait_for(asyncio.to_thread(lambda: None), _SILENT_SECONDS)
    except TimeoutError:
        raise Refusal("overloaded", "No thread comes free to look up a name or to format a reply.") from None
    return bodies.reply(Health(status="ok"))


async def _admit_scraper(request: AnyRequest) -> None:
    """While the database cannot vouch for a token, one that has been scraping may go on."""
    who, now = tokens.digest(callers.credential(request)), time.monotonic()
    for lapsed in [each for each, at in _scraped_at.items() if at < now - _REMEMBERED_SECONDS]:
        del _scraped_at[lapsed]
    identify = functools.partial(callers.identify, request=request)
    try:
        request.state.caller = await _read_promptly(request.app.state.database, identify, _SCRAPE_SECONDS)
    except Refusal:
        _scraped_at.pop(who, None)
        raise
    except Unavailable:
        if who not in _scraped_at:
            raise
    _scraped_at[who] = now
    await request.app.state.limiter.require(request)


@get("/metrics", before_request=_admit_scraper)
async def get_metrics(request: AnyRequest, database: Database) -> Response[bytes]:
    waiting = None
    if "caller" in request.state:  # or the database has just failed to answer
        with contextlib.suppress(Unavailable):
            waiting = await _read_promptly(database, backlog.read, _SCRAPE_SECONDS)
    metrics.DATABASE_UP.set(waiting is not None)
    text = prometheus_client.generate_latest()
    if waiting:
        metrics.WAITING_INPUTS.set(waiting.inputs)
        metrics.WAITING_SLACK_EVENTS.set(waiting.slack_events)
        metrics.LONGEST_WAIT.set(waiting.longest_wait)
        text += prometheus_client.generate_latest(metrics.BACKLOG)
    return Response(text, media_type="text/plain; version=0.0.4")


async def _read_promptly(database: Database, work: Callable[[Session], T], timeout_seconds: float) -> T:
    """A query to a database that has gone silent cannot be stopped, so it is left behind. Raises `Unavailable`."""
    reading = asyncio.create_task(database.read(work, timeout_seconds=timeout_seconds))
    await asyncio.wait([reading], timeout=_SILENT_SECONDS)
    if not reading.done():
        reading.add_done_callback(lambda late: late.cancelled() or late.exception())  # or asyncio would log its fault
        raise Unavailable("it does not answer")
    return reading.result()


ROUTES = [get_health, get_readiness, get_metrics]
