"""Reads what a webhook says about a comment, or about who can read a repository."""

import contextlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime

import pydantic

from junior.automations.webhooks import github as webhooks
from junior.contract import GithubChange, GithubCommentKind, GithubInboxRecord, GithubSource
from junior.github import markers, payloads
from junior.store.github import issues

KINDS: dict[str, GithubCommentKind] = {
    "issue_comment": "issue_comment",
    "pull_request_review_comment": "review_comment",
    "pull_request_review": "review",
    "issues": "description",
    "pull_request": "description",
}
"""By `X-GitHub-Event`."""
_REPOSITORY = "repository"
HEARD = (*KINDS, _REPOSITORY)

_ACTIONS = {"created": "created", "opened": "created", "submitted": "created", "edited": "edited", "deleted": "deleted"}
_INSIDERS = {"OWNER", "MEMBER", "COLLABORATOR"}


@dataclass(frozen=True)
class News:
    entry: GithubInboxRecord | None = None
    hidden: tuple[int, int | None] | None = None
    """A repository that has turned private, or with a number an issue that has moved to one which may be."""


def read(kind: str, body: bytes, key: str) -> News:
    """A body that lacks a comment's fields has no news, and may still be an Event. Raises `ValueError` for bad JSON."""
    if kind not in HEARD:
        return News()
    fields = json.loads(webhooks.unwrapped(body), object_hook=payloads.storable_texts)
    with contextlib.suppress(pydantic.ValidationError):
        if kind == _REPOSITORY:
            repository = payloads.RepositoryHook.model_validate(fields).repository
            return News(hidden=(repository.id, None) if repository.private else None)
        if (hook := payloads.Hook.model_validate(fields)).action == "transferred":
            return News(hidden=(hook.repository.id, hook.issue.number))
        return News(_entry(KINDS[kind], hook, key))
    return News()


def _entry(kind: GithubCommentKind, hook: payloads.Hook, key: str) -> GithubInboxRecord | None:
    comment = hook.issue if kind == "description" else hook.comment
    if not ((action := _ACTIONS.get(hook.action)) and comment):
        return None
    # A review's first submission is also sent as an edit that has changed nothing.
    if action == "edited" and hook.previous_body is None and hook.previous_title is None:
        return None
    author, text, now = comment.user or hook.sender, comment.body or "", datetime.now(UTC)
    previous = None if action != "edited" else text if hook.previous_body is None else hook.previous_body
    change = GithubChange.model_validate(
        {
            "action": action,
            "comment": source_of(kind, comment),
            "author_id": author.id,
            "author_login": author.login,
            "sender_id": hook.sender.id,
            "sender_login": hook.sender.login,
            "by_bot": author.is_bot or None,
            "by_insider": hook.repository.private or comment.author_association in _INSIDERS or None,
            "text": "" if action == "deleted" else text,
            "previous_text": previous,
            "marker": markers.of(previous) or markers.of(text),
        }
    )
    happened_at = {"created": comment.created_at, "edited": comment.updated_at}.get(action)
    return GithubInboxRecord(
        key=key,
        lane=issues.lane(hook.repository.id, hook.issue.number),
        repository_id=hook.repository.id,
        repository=hook.repository.full_name,
        number=hook.issue.number,
        change=change,
        happened_at=happened_at or now,
        created_at=now,
    )


def source_of(kind: GithubCommentKind, comment: payloads.Comment) -> GithubSource:
    """A pull request has one id as an issue and another as a pull request, so a description goes by its number."""
    comment_id = comment.number if isinstance(comment, payloads.Issue) else comment.id
    thread_id = comment.in_reply_to_id or comment.id if kind == "review_comment" else None
    return GithubSource(kind="github", comment_id=comment_id, comment_kind=kind, thread_id=thread_id)
