"""Holds each token and each login to JUNIOR_RATE_LIMIT, in this process."""

import math
import time

from junior.store.people import tokens
from junior_api.auth import callers, repeats
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

EXEMPT = {"unlimited": True}
"""For a route that only resumes or ends work which was admitted before."""

_MINUTE = 60


class Limiter:
    """A caller may spend a minute's allowance at once, and it comes back evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._whole_at: dict[str, float] = {}
        """When each allowance is whole again, the last to be used last."""

    async def require(self, request: AnyRequest) -> None:
        """Call it once the caller is known, so that made-up tokens take no room."""
        options = request.route_handler.opt
        if not self._per_minute or options.get("open") or options.get("unlimited"):
            return
        wait = self._spend(tokens.digest(callers.credential(request)), time.monotonic())
        if wait > 0 and not await repeats.is_one(request):
            detail = f"That is over {self._per_minute:,} requests a minute (JUNIOR_RATE_LIMIT). Try again shortly."
            raise Refusal("rate_limited", detail, retry_after=math.ceil(wait))

    def _spend(self, who: str, now: float) -> float:
        """Take one request from the allowance, or else give the seconds until it has one."""
        while self._whole_at and self._whole_at[idlest := next(iter(self._whole_at))] <= now:
            del self._whole_at[idlest]
        owed = max(self._whole_at.get(who, now) - now, 0) + _MINUTE / self._per_minute
        if owed <= _MINUTE:
            self._whole_at.pop(who, None)
            self._whole_at[who] = now + owed
        return owed - _MINUTE
