"""Reads one repository as GitHub has it now: its privacy, its people, and an issue with its comments."""

import contextlib
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self, TypeVar

from junior import locations
from junior.contract import GithubCommentKind, GithubLocation, GithubSource, GithubUserRecord
from junior.github import payloads
from junior.github.client import Client, Gone

T = TypeVar("T")
Access = Literal["write", "read", "none"]

_PAGE = 100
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
        """At least the last hundred of that kind, in at most three calls, and whether any earlier are left out."""
        first, links = await self._page(self._url(f"{_LISTS[kind].format(number)}?per_page={_PAGE}"))
        if not (last := links.get("last")):
            return first, False
        newest, near = await self._page(last)
        if last == links.get("next") or "prev" not in near:
            return first + newest, False
        return (await self._page(near["prev"]))[0] + newest, True

    async def since(self, number: int, kind: GithubCommentKind, time: datetime) -> list[payloads.Comment]:
        """The comments that were written or edited since then."""
        query = f"per_page={_PAGE}&since={time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        found, links = await self._page(self._url(f"{_LISTS[kind].format(number)}?{query}"))
        while following := links.get("next"):
            more, links = await self._page(following)
            found += more
        return found

    async def write(self, method: str, path: str, body: object = None) -> None:
        """Call it within `writing`."""
        await self.client.write(method, self._url(path), self.installation, body)

    def writing(self) -> AbstractAsyncContextManager[None]:
        return self.client.writing(self.installation)

    async def _get(self, shape: type[T], path: str) -> T:
        return await self.client.get(shape, self._url(path), self.installation)

    async def _page(self, url: str) -> tuple[list[payloads.Comment], Mapping[str, str]]:
        return await self.client.page(list[payloads.Comment], url, self.installation)

    def _url(self, path: str) -> str:
        return f"repos/{self.facts.full_name}/{path}"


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
