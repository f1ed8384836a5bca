"""Limits each token and each login to JUNIOR_RATE_LIMIT requests a minute, counted in this process."""

import math
import time
from collections.abc import Awaitable, Callable

from cachetools import TTLCache

from junior.store.people import tokens
from junior_api.auth import callers, retries
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

EXEMPT = {"unlimited": True}
"""Marks a route that is not limited, because it only resumes or ends admitted work, or calls `charge` itself."""

_MINUTE = 60
_REGISTRATIONS_A_MINUTE = 60


class Limiter:
    """A token bucket for each caller. A minute's allowance may be spent at once, and refills evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: TTLCache[str, float] = TTLCache(math.inf, _MINUTE)
        """When each caller's bucket will be full again, which is within a minute."""

    async def require(self, request: AnyRequest) -> None:
        """Refuse a request that is over the limit. Authenticate first, so that made-up tokens get no bucket."""
        if not (callers.is_open(request) or request.route_handler.opt.get("unlimited")):
            await self.charge(request, unless=lambda: retries.is_retry(request))

    async def charge(self, request: AnyRequest, unless: Callable[[], Awaitable[bool]]) -> None:
        """Count a request. One that is over the limit is refused, unless that function excuses it."""
        token = request.state.get("token")
        # An MCP client would get a full bucket with each refresh.
        key = token.token_id if token and token.client_id else tokens.digest(callers.credential(request))
        if (wait := self._spend(key, self._per_minute)) > 0 and not await unless():
            raise self._refusal(wait)

    def charge_person(self, person_id: str) -> None:
        """Count an MCP client's request for tokens, which has no caller."""
        if (wait := self._spend(person_id, self._per_minute)) > 0:
            raise self._refusal(wait)

    def charge_registration(self, request: AnyRequest) -> None:
        """Count an MCP client's registration, by its address. Anyone may send one, so this limit is never off."""
        if (wait := self._spend(f"from {request.client and request.client.host}", _REGISTRATIONS_A_MINUTE)) > 0:
            detail = f"That is over {_REGISTRATIONS_A_MINUTE} registrations a minute. Try again shortly."
            raise Refusal("rate_limited", detail, retry_after=math.ceil(wait))

    def _refusal(self, wait: float) -> Refusal:
        detail = f"That is over {self._per_minute:,} requests a minute (JUNIOR_RATE_LIMIT). Try again shortly."
        return Refusal("rate_limited", detail, retry_after=math.ceil(wait))

    def _spend(self, key: str, per_minute: int) -> float:
        """Take one request from the bucket. A result above 0 is the seconds to wait, and nothing was taken."""
        if not per_minute:
            return 0
        now = time.monotonic()
        owed = max(self._full_at.get(key, now) - now, 0) + _MINUTE / per_minute
        if owed <= _MINUTE:
            self._full_at[key] = now + owed
        return owed - _MINUTE
