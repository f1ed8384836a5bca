"""Confirms a caller, and the channels and user groups that a request touches, with Slack before the request is judged.

Slack's events usually bring such news first. This is for the events that never came. It asks with every request while
that stays within a share of Slack's rate limits, and otherwise once the last answer is two minutes old.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass

import structlog

from junior.slack.client import PermanentError, TransientError
from junior.slack.members.membership import Membership
from junior.store.db import Unavailable
from junior.store.slack import in_use

log = structlog.get_logger(__name__)

_STALE_SECONDS = 120
_CALLS_A_MINUTE = 40
"""For each of two methods that Slack allows 100 or more. Mentions and tasks need the rest."""
_GROUP_CALLS_A_MINUTE = 8
"""Slack allows 20 or more. Events and `sweep` need the rest."""
_WAIT_SECONDS = 2
_PAUSE_SECONDS = 10


class _RateLimit:
    """A rate limit: a minute's calls may be made at once, and they refill evenly. A failure pauses all calls."""

    def __init__(self, calls_a_minute: int) -> None:
        self._interval = 60 / calls_a_minute
        self._full_at = self.paused_until = 0.0

    def take(self, now: float, share: float) -> bool:
        full_at = max(self._full_at, now) + self._interval
        if has_room := full_at <= now + 60 * share:
            self._full_at = full_at
        return has_room


@dataclass(frozen=True)
class _Check:
    started_at: float
    task: asyncio.Task[bool]
    """Gives whether Slack answered, if only with a refusal."""


class Rechecks:
    """Confirms before each request, which waits two seconds at most and is then judged by what is stored."""

    def __init__(self, membership: Membership) -> None:
        self.membership = membership
        self._people, self._channels = _RateLimit(_CALLS_A_MINUTE), _RateLimit(_CALLS_A_MINUTE)
        self._groups = _RateLimit(_GROUP_CALLS_A_MINUTE)
        self._checks: dict[str, _Check] = {}
        """The newest for each person, channel and user group, oldest first."""

    async def confirm(
        self,
        person_id: str | None,
        channels: in_use.ChannelPrivacy,
        *,
        eager: bool = True,
        seconds: float = _WAIT_SECONDS,
    ) -> None:
        """Confirm a person and channels. Without `eager`, as for a stream, only stale answers are renewed."""
        now, membership = time.monotonic(), self.membership
        self._drop_stale(now)
        checks = []
        if person_id:
            checks.append(self._check(person_id, membership.confirm_person, self._people, now, share=eager))
        for channel_id, is_private in channels.items():
            ask = membership.confirm_members if is_private else membership.confirm_channel
            checks.append(self._check(channel_id, ask, self._channels, now, share=eager and is_private))
        await _wait(checks, seconds)

    async def confirm_groups(self, group_ids: Collection[str], share: float, seconds: float = _WAIT_SECONDS) -> None:
        """Confirm the user groups that are due, and the others while `share` of the rate limit is not used up.

        Give a decision the whole, and anything else less, so that reading cannot use up what deciding needs.
        """
        due, now, ask = await self.membership.due_groups(group_ids), time.monotonic(), self.membership.confirm_group
        self._drop_stale(now)
        checks = [self._check(each, ask, self._groups, now, share=share, is_due=each in due) for each in group_ids]
        await _wait(checks, seconds)

    def _check(
        self,
        key: str,
        ask: Callable[[str], Awaitable[object]],
        limit: _RateLimit,
        now: float,
        *,
        share: float,
        is_due: bool = True,
    ) -> _Check | None:
        last = self._checks.get(key)
        if now < limit.paused_until or (last and not last.task.done()):
            return last
        if limit.take(now, share) or (is_due and not (last and last.task.result())):
            self._checks.pop(key, None)
            self._checks[key] = _Check(now, asyncio.create_task(_ask(ask, key, limit)))
        return self._checks.get(key)

    def _drop_stale(self, now: float) -> None:
        for key, check in list(self._checks.items()):
            if check.started_at > now - _STALE_SECONDS:
                return
            if check.task.done():
                del self._checks[key]


async def _wait(checks: Iterable[_Check | None], seconds: float) -> None:
    if pending := [check for check in checks if check and not check.task.done()]:
        deadline = max(check.started_at for check in pending) + seconds
        await asyncio.wait([check.task for check in pending], timeout=max(deadline - time.monotonic(), 0))


async def _ask(ask: Callable[[str], Awaitable[object]], key: str, limit: _RateLimit) -> bool:
    try:
        await ask(key)
    except PermanentError as error:  # it may be about this one alone, so the others are still asked about
        log.warning(
            "Slack refuses to confirm a person, a channel or a group: run `junior check`", about=key, cause=str(error)
        )
    except (TransientError, Unavailable) as error:
        log.warning("Slack did not confirm a person, a channel or a group", about=key, cause=str(error))
        retry_after = error.retry_after if isinstance(error, TransientError) else 0
        limit.paused_until = time.monotonic() + max(retry_after, _PAUSE_SECONDS)
        return False
    except Exception:
        log.exception("A person, a channel or a group could not be confirmed")
        return False
    return True
