"""Limits each token and each login to JUNIOR_RATE_LIMIT requests a minute, counted in this process."""

import math
import time

from cachetools import TTLCache

from junior.store.people import tokens
from junior_api.auth import callers, retries
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

EXEMPT = {"unlimited": True}
"""Marks a route that is not limited, because it only resumes or ends work that is already admitted."""

_MINUTE = 60


class Limiter:
    """A token bucket for each caller. A minute's allowance may be spent at once, and refills evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: TTLCache[str, float] = TTLCache(math.inf, _MINUTE)
        """When each caller's bucket will be full again, which is within a minute."""

    async def require(self, request: AnyRequest) -> None:
        """Refuse a request that is over the limit. Authenticate first, so that made-up tokens get no bucket."""
        if not self._per_minute or callers.is_open(request) or request.route_handler.opt.get("unlimited"):
            return
        wait = self._spend(tokens.digest(callers.credential(request)), time.monotonic())
        if wait > 0 and not await retries.is_retry(request):
            detail = f"That is over {self._per_minute:,} requests a minute (JUNIOR_RATE_LIMIT). Try again shortly."
            raise Refusal("rate_limited", detail, retry_after=math.ceil(wait))

    def _spend(self, credential: str, now: float) -> float:
        """Take one request from the bucket. A result above 0 is the seconds to wait, and nothing was taken."""
        owed = max(self._full_at.get(credential, now) - now, 0) + _MINUTE / self._per_minute
        if owed <= _MINUTE:
            self._full_at[credential] = now + owed
        return owed - _MINUTE
