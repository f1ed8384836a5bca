"""Tries a failed model request again within one Run, for a few seconds and within the Turn's time."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

import structlog

from junior.agent import limits
from junior.agent.journal import Journal
from junior.agent.models.request import OutageError, TransientModelError
from junior.contract import ModelResponse
from junior.settings import Settings

log = structlog.get_logger(__name__)

_MAX_BACK_OFF_SECONDS = 30
_MAX_HOLD_SECONDS = 20
"""An outage that lasts longer is waited out without a worker."""


async def send(journal: Journal, settings: Settings, one_try: Callable[[], Awaitable[ModelResponse]]) -> ModelResponse:
    """Send with back-off. Raises `TurnFailed`, or `OutageError` if the Turn should wait, which costs it no time."""
    first_began = time.monotonic()
    attempt = 0
    while True:
        attempt += 1
        began = time.monotonic()
        try:
            async with asyncio.timeout(journal.meter.seconds_left):
                return await one_try()
        except TimeoutError:
            raise limits.out_of_time(settings) from None
        except TransientModelError as failure:
            back_off = min(settings.junior_retry_seconds * 2.0 ** min(attempt - 1, 30), _MAX_BACK_OFF_SECONDS)
            wait = max(failure.retry_after, back_off / 2) + random.uniform(0, back_off / 2)
            is_last = attempt >= settings.junior_model_attempts
            if isinstance(failure, OutageError):
                is_long = time.monotonic() - first_began + wait > _MAX_HOLD_SECONDS
                is_last = is_last or is_long or journal.turn.outage_since is not None
                journal.meter.exclude_seconds(time.monotonic() - began + (0 if is_last else wait))
            if is_last:
                raise
            log.info(
                "A model request will be tried again", attempt=attempt, seconds=round(wait, 2), cause=failure.cause
            )
        await asyncio.sleep(wait)
