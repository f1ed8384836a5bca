"""Stores what a webhook says about a comment, before it is acknowledged. Nothing here calls GitHub."""

import contextlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime

import pydantic

from junior.automations.webhooks import github as webhooks
from junior.contract import GithubChange, GithubCommentKind, GithubInboxRecord, GithubSource
from junior.github import markers, payloads
from junior.store.db import Session
from junior.store.github import inbox, issues

KINDS: dict[str, GithubCommentKind] = {
    "issue_comment": "issue_comment",
    "pull_request_review_comment": "review_comment",
    "pull_request_review": "review",
    "issues": "description",
    "pull_request": "description",
}
"""By `X-GitHub-Event`."""
REPOSITORY = "repository"

_ACTIONS = {"created": "created", "opened": "created", "submitted": "created", "edited": "edited", "deleted": "deleted"}
_INSIDERS = {"OWNER", "MEMBER", "COLLABORATOR"}


@dataclass(frozen=True)
class News:
    entry: GithubInboxRecord | None = None
    private_repository_id: int | None = None

    @property
    def is_reply(self) -> bool:
        """Whether a bot wrote it as Junior writes its replies. That is no Event, or a Watch would hear itself."""
        return bool(self.entry and self.entry.change.by_bot and self.entry.change.marker)


def read(kind: str, body: bytes, key: str) -> News:
    """A body that lacks a comment's fields has no news, and may still be an Event. Raises `ValueError` for bad JSON."""
    if kind not in (*KINDS, REPOSITORY):
        return News()
    fields = json.loads(webhooks.unwrapped(body), object_hook=payloads.storable_texts)
    with contextlib.suppress(pydantic.ValidationError):
        if kind == REPOSITORY:
            repository = payloads.RepositoryHook.model_validate(fields).repository
            return News(private_repository_id=repository.id if repository.private else None)
        return News(_entry(KINDS[kind], payloads.Hook.model_validate(fields), key))
    return News()


def store(session: Session, news: News) -> None:
    if news.private_repository_id:
        issues.make_private(session, news.private_repository_id)
    if (entry := news.entry) and (_may_ask(entry.change) or _may_revise(session, entry)):
        inbox.add(session, entry)


def _may_ask(change: GithubChange) -> bool:
    """Only GitHub can tell the App's name, so any `@` may be a mention."""
    return "@" in change.text and not change.by_bot and change.sender_id == change.author_id


def _may_revise(session: Session, entry: GithubInboxRecord) -> bool:
    # The lane comes first, since an entry leaves it in the transaction that starts its Conversation.
    return entry.change.action != "created" and bool(
        inbox.first(session, entry.lane) or issues.all_at(session, entry.repository_id, entry.number)
    )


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
            "by_insider": comment.author_association in _INSIDERS or None,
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
