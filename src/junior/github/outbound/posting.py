"""Posts a comment once. GitHub has no idempotency key, so each try first looks for the comment by its marker."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from junior import periodic_jobs
from junior.contract import GithubCommentKind
from junior.github import markers, repositories
from junior.github.client import GithubError, Gone
from junior.github.repositories import Repository

log = structlog.get_logger(__name__)

_CLOCK_SKEW = timedelta(minutes=10)
_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Spot:
    """An issue, or one review thread of a pull request."""

    repository: Repository
    number: int
    thread_id: int | None

    @property
    def kind(self) -> GithubCommentKind:
        return "review_comment" if self.thread_id else "issue_comment"

    @property
    def path(self) -> str:
        thread_id, number = self.thread_id, self.number
        return f"pulls/{number}/comments/{thread_id}/replies" if thread_id else f"issues/{number}/comments"


async def post_once(
    spot: Spot, text: str, marker: str, since: datetime, before: Callable[[], Awaitable[None]] | None = None
) -> None:
    """Post, unless that marker was posted since then. `before` is the last word on it. Raises `GithubError`."""
    if await _posted(spot, marker, since):
        return
    async with spot.repository.writing():
        if before:
            await before()
        with contextlib.suppress(*[Gone] if spot.thread_id else []):
            # The call outlives its Run briefly, since only the slower of two senders can see that there were two.
            await periodic_jobs.with_grace(_post(spot, text, marker, since), _GRACE_SECONDS)
            return
    await post_once(Spot(spot.repository, spot.number, None), text, marker, since, before)  # the thread is deleted


async def _post(spot: Spot, text: str, marker: str, since: datetime) -> None:
    await spot.repository.write("POST", spot.path, {"body": markers.append(text, marker)})
    with contextlib.suppress(GithubError):
        for twin_id in (await _posted(spot, marker, since))[1:]:
            log.warning("A comment was posted twice, so one is deleted", marker=marker)
            await spot.repository.write("DELETE", repositories.path_of(spot.number, spot.kind, twin_id))


async def _posted(spot: Spot, marker: str, since: datetime) -> list[int]:
    """The ids of the App's comments with that marker, oldest first."""
    own = await spot.repository.own_since(spot.number, spot.kind, since - _CLOCK_SKEW)
    return sorted(each.id for each in own if markers.of(each.body) == marker)
