"""Reads one repository as GitHub has it now: its privacy, its people, and an issue with its comments."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self, TypeVar

from junior import locations
from junior.contract import GithubCommentKind, GithubLocation, GithubSource, GithubUserRecord
from junior.github import payloads
from junior.github.client import Client, Gone, Moved, TooLarge, TransientError

T = TypeVar("T")
Access = Literal["write", "read", "none"]

_PAGE, _SMALL_PAGE = 100, 10
"""A hundred comments of the greatest length are more than Junior reads of one answer."""
_LISTS: dict[GithubCommentKind, str] = {
    "issue_comment": "issues/{}/comments",
    "review_comment": "pulls/{}/comments",
    "review": "pulls/{}/reviews",
}


@dataclass(frozen=True)
class Repository:
    """Each method raises `GithubError`."""

    client: Client
    installation: int
    facts: payloads.Repository

    @classmethod
    async def open(cls, client: Client, name: str, repository_id: int | None = None) -> Self:
        """Find a repository by its name, or by a former one. With its id, another that has taken the name is `Gone`."""
        try:
            installation = await client.installation_of(name)
            facts = await client.get(payloads.Repository, f"repos/{name}", installation, follow=True)
        except Gone:
            if not client.forget_installation(name):
                raise
            installation = await client.installation_of(name)  # the App may have been installed anew
            facts = await client.get(payloads.Repository, f"repos/{name}", installation, follow=True)
        if repository_id not in (None, facts.id):
            raise Gone(f"{name} is now another repository")
        return cls(client, installation, facts)

    def location(self, number: int) -> GithubLocation:
        return GithubLocation(
            provider="github",
            repository=self.facts.full_name,
            number=number,
            team_id=f"OWNER_{self.facts.owner_id or 0}",
            channel_id=f"{locations.REPOSITORY_PREFIX}{self.facts.id}",
            site=self.client.enterprise_site,
        )

    async def access(self, account: GithubUserRecord | None) -> Access:
        """What an account may do here. GitHub is asked by login, which may since have passed to someone else."""
        with contextlib.suppress(Gone):
            if account:
                found = await self._get(payloads.Permission, f"collaborators/{account.login}/permission")
                if found.permission != "none" and (found.user is None or found.user.id == account.user_id):
                    return "write" if found.permission in ("admin", "write") else "read"
        return "none"

    async def issue(self, number: int) -> payloads.Issue:
        issue = await self._get(payloads.Issue, f"issues/{number}")
        return await self._get(payloads.Issue, f"pulls/{number}") if issue.is_pull else issue

    def is_from_fork(self, issue: payloads.Issue) -> bool:
        """A fork that has been deleted has no id."""
        return issue.is_pull and issue.head_repository_id != self.facts.id

    async def comment(self, number: int, source: GithubSource) -> payloads.Comment | None:
        """A comment as it stands, or None if it is gone."""
        with contextlib.suppress(Gone):
            shape = payloads.Issue if source.comment_kind == "description" else payloads.Comment
            return await self._get(shape, path_of(number, source.comment_kind, source.comment_id))
        return None

    async def newest(self, number: int, kind: GithubCommentKind) -> tuple[list[payloads.Comment], bool]:
        """At least the last page of that kind, in three calls, and whether any earlier are left out."""

        async def read(size: int) -> tuple[list[payloads.Comment], bool]:
            first, links = await self._page(self._url(f"{_LISTS[kind].format(number)}?per_page={size}"))
            if not (last := links.get("last")):
                return first, False
            newest, near = await self._page(last)
            if last == links.get("next") or "prev" not in near:
                return first + newest, False
            return (await self._page(near["prev"]))[0] + newest, True

        return await _in_pages(read)

    async def own_since(self, number: int, kind: GithubCommentKind, time: datetime) -> list[payloads.Comment]:
        """The App's comments that were written or edited since then."""
        app = await self.client.app()

        async def read(size: int) -> list[payloads.Comment]:
            query = f"per_page={size}&since={time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
            url: str | None = self._url(f"{_LISTS[kind].format(number)}?{query}")
            own = []
            while url:
                page, links = await self._page(url)
                own += [each for each in page if each.user and app.is_author(each.user.login)]
                url = links.get("next")
            return own

        return await _in_pages(read)

    async def write(self, method: str, path: str, body: object = None) -> None:
        """Call it within `writing`."""
        async with self._unless_renamed():
            await self.client.write(method, self._url(path), self.installation, body)

    def writing(self) -> AbstractAsyncContextManager[None]:
        return self.client.writing(self.installation)

    async def _get(self, shape: type[T], path: str) -> T:
        async with self._unless_renamed():
            return await self.client.get(shape, self._url(path), self.installation)

    async def _page(self, url: str) -> tuple[list[payloads.Comment], Mapping[str, str]]:
        async with self._unless_renamed():
            return await self.client.page(list[payloads.Comment], url, self.installation)

    @contextlib.asynccontextmanager
    async def _unless_renamed(self) -> AsyncIterator[None]:
        """A redirect means that the issue has moved away, or else that the repository has just been renamed."""
        try:
            yield
        except Moved:
            if (
                await self.open(self.client, self.facts.full_name, self.facts.id)
            ).facts.full_name == self.facts.full_name:
                raise
            raise TransientError("The repository has just been renamed", 0) from None

    def _url(self, path: str) -> str:
        return f"repos/{self.facts.full_name}/{path}"


async def _in_pages(read: Callable[[int], Awaitable[T]]) -> T:
    try:
        return await read(_PAGE)
    except TooLarge:
        return await read(_SMALL_PAGE)


def path_of(number: int, kind: GithubCommentKind, comment_id: int) -> str:
    match kind:
        case "issue_comment":
            return f"issues/comments/{comment_id}"
        case "review_comment":
            return f"pulls/comments/{comment_id}"
        case "review":
            return f"pulls/{number}/reviews/{comment_id}"
        case "description":
            return f"issues/{number}"
