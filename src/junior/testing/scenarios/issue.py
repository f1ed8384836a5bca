"""A scenario's place in the fake GitHub."""

import re
from typing import Literal

from junior.contract import ExpectedGithubComment, GithubDestination, GithubLocation, ScenarioGiven, ScenarioPlace
from junior.testing.github import Comment, User
from junior.testing.scenarios import actors
from junior.testing.scenarios.environment import Environment

_HIDDEN_MARK = re.compile(r"\s*<!-- junior:[^>]*-->\s*\Z")


class Issue:
    """An issue or a pull request, in a new repository. A review thread starts with a comment that mentions nobody."""

    def __init__(self, env: Environment, given: ScenarioGiven, place: ScenarioPlace) -> None:
        self._env, self._given, site = env, given, env.github.site
        self._repository = site.add_repository(private=given.visibility != "public")
        self.kind: Literal["issue", "pull-request"] = "issue" if place == "issue" else "pull-request"
        self._issue = site.add_issue(self._repository) if place == "issue" else site.add_pull(self._repository)
        self._thread = site.add_review_comment(self._issue, "Why a list?") if place == "review-thread" else None
        self.has_comments = False
        """Whether an action has commented, so that the issue's own Conversation is the scenario's."""

    @property
    def destination(self) -> GithubDestination:
        return GithubDestination(provider="github", repository=self._repository.full_name, number=self._issue.number)

    @property
    def location(self) -> GithubLocation:
        return GithubLocation(
            provider="github",
            repository=self._repository.full_name,
            number=self._issue.number,
            team_id=f"OWNER_{self._repository.owner.id}",
            channel_id=f"REPO_{self._repository.id}",
            site=self._env.github.url,
        )

    def collaborator(self, actor: str) -> User:
        """That person's account, which is linked to them, and may write unless they are a guest."""
        user = self._env.github.site.add_user(actors.github_login(actor))
        self._repository.roles[user] = "read" if actor in (self._given.guests or []) else "write"
        self._env.deployment.link_to_github(actors.address(actor), user)
        return user

    def say(self, actor: str, text: str, *, mention: bool) -> None:
        write = self._env.github.mention if mention else self._env.github.comment
        write(self._thread or self._issue, text, self.collaborator(actor))
        self.has_comments = True

    def comments(self) -> list[ExpectedGithubComment]:
        return [
            ExpectedGithubComment(text=_HIDDEN_MARK.sub("", comment.body), place=self._place(comment))
            for comment in self._env.github.replies(self._issue)
        ]

    def _place(self, comment: Comment) -> Literal["issue", "pull-request", "review-thread", "elsewhere"]:
        if comment.thread_id is None:
            return self.kind
        return "review-thread" if self._thread and comment.thread_id == self._thread.id else "elsewhere"
