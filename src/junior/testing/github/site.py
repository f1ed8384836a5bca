"""What the fake GitHub holds: accounts, repositories, issues and comments. Adding to it sends no webhook."""

import hashlib
import itertools
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from junior.testing.github import diffs
from junior.testing.github.app import INSTALLATION_ID, SLUG

Json = dict[str, Any]
Role = Literal["read", "triage", "write", "maintain", "admin"]
CommentKind = Literal["issue_comment", "review_comment", "review"]

PATCH = (
    "@@ -1,2 +1,3 @@\n def total(items):\n-    return sum(items)\n+    prices = list(items)\n+    return sum(prices)"
)
"""What a pull request does to `shop/cart.py`, unless it is given other files."""

_ids = itertools.count(time.time_ns() // 10**6)


def new_id() -> int:
    """An id that no earlier test had. Like GitHub's own, it does not fit in 32 bits."""
    return next(_ids)


def now() -> str:
    return timestamp(time.time())


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@dataclass(eq=False)
class User:
    login: str
    id: int
    type: Literal["User", "Bot", "Organization"] = "User"


BOT = User(f"{SLUG}[bot]", 90_000_001, "Bot")


@dataclass(eq=False)
class Repository:
    owner: User
    name: str
    id: int
    private: bool = True
    archived: bool = False
    fork: bool = False
    installation: int | None = INSTALLATION_ID
    """None if the App is not installed on it."""
    roles: dict[User, Role] = field(default_factory=dict, repr=False)
    issues: list["Issue"] = field(default_factory=list, repr=False)
    former_names: list[str] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"


@dataclass(eq=False)
class Head:
    """What a pull request proposes. Its repository is None once a fork has been deleted."""

    repository: Repository | None
    ref: str = "fix-total"
    sha: str = field(default_factory=lambda: secrets.token_hex(20))
    files: dict[str, str] = field(default_factory=lambda: {"shop/cart.py": PATCH})
    """Each changed file's patch, by its path."""


@dataclass(eq=False)
class Issue:
    """An issue, or with a `head` a pull request."""

    repository: Repository
    number: int
    title: str
    body: str | None
    user: User
    head: Head | None = None
    id: int = field(default_factory=new_id)
    state: Literal["open", "closed"] = "open"
    locked: bool = False
    deleted: bool = False
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)
    comments: list["Comment"] = field(default_factory=list, repr=False)
    """Those of every kind, oldest first."""
    reactions: list["Reaction"] = field(default_factory=list)

    def of_kind(self, kind: CommentKind) -> list["Comment"]:
        return [comment for comment in self.comments if comment.kind == kind]


@dataclass(frozen=True)
class Anchor:
    """A review comment's place in the diff."""

    path: str
    line: int
    diff_hunk: str
    side: str = "RIGHT"
    start_line: int | None = None


@dataclass(eq=False)
class Comment:
    """A comment on an issue, a comment on a line of a diff, or a review."""

    issue: Issue = field(repr=False)
    kind: CommentKind
    body: str
    user: User
    id: int = field(default_factory=new_id)
    anchor: Anchor | None = None
    in_reply_to_id: int | None = None
    review_id: int | None = None
    state: str = "commented"
    """A review's verdict."""
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)
    reactions: list["Reaction"] = field(default_factory=list)

    @property
    def thread_id(self) -> int | None:
        """The id of the first comment in its review thread."""
        return (self.in_reply_to_id or self.id) if self.kind == "review_comment" else None


@dataclass(frozen=True)
class Reaction:
    content: str
    user: User
    id: int = field(default_factory=new_id)


class Site:
    """A name has the same id in every test, since a Junior that they share remembers people and tokens."""

    def __init__(self, url: str) -> None:
        self.url, self.api_url = url, f"{url}/api/v3"
        self.users = [BOT]
        self.repositories: list[Repository] = []
        self.deleted: list[Comment] = []
        """The comments that the App has deleted."""
        self.acme = self.add_user("acme", type="Organization")
        self.pat = self.add_user("pat")

    def user(self, login: str) -> User | None:
        return next((user for user in self.users if user.login.lower() == login.lower()), None)

    def repository(self, full_name: str) -> Repository | None:
        return next((each for each in self.repositories if each.full_name.lower() == full_name.lower()), None)

    def add_user(self, login: str, *, type: Literal["User", "Bot", "Organization"] = "User") -> User:
        """That account, made if it is new."""
        if not (user := self.user(login)):
            self.users.append(user := User(login, _id_for(login, {each.id for each in self.users}), type))
        return user

    def add_bot(self, slug: str) -> User:
        return self.add_user(f"{slug}[bot]", type="Bot")

    def add_repository(self, full_name: str | None = None, *, private: bool = True, fork: bool = False) -> Repository:
        """A repository of acme's with a new name, unless one is given. pat may write to it."""
        full_name = full_name or f"acme/shop-{secrets.token_hex(4)}"
        assert not self.repository(full_name), f"{full_name} exists"
        owner, name = full_name.split("/")
        repository_id = _id_for(full_name, {each.id for each in self.repositories})
        added = Repository(self.add_user(owner), name, repository_id, private, fork=fork, roles={self.pat: "write"})
        self.repositories.append(added)
        return added

    def add_fork(self, repository: Repository, owner: User) -> Repository:
        fork = self.add_repository(f"{owner.login}/{repository.name}", private=repository.private, fork=True)
        fork.installation, fork.roles = None, {owner: "admin"}
        return fork

    def add_issue(
        self,
        repository: Repository,
        body: str | None = "It breaks on an empty basket.",
        user: User | None = None,
        *,
        title: str = "The total is wrong",
        number: int | None = None,
    ) -> Issue:
        number = number or max((issue.number for issue in repository.issues), default=0) + 1
        repository.issues.append(issue := Issue(repository, number, title, body, user or self.pat))
        return issue

    def add_pull(
        self,
        repository: Repository,
        body: str | None = "This mends the total.",
        user: User | None = None,
        *,
        title: str = "Mend the total",
        number: int | None = None,
        fork: Repository | None = None,
        files: Mapping[str, str] | None = None,
    ) -> Issue:
        pull = self.add_issue(repository, body, user, title=title, number=number)
        pull.head = Head(fork or repository, files=dict(files)) if files else Head(fork or repository)
        return pull

    def add_comment(self, issue: Issue, body: str, user: User | None = None) -> Comment:
        return _added(Comment(issue, "issue_comment", body, user or self.pat))

    def add_review(self, pull: Issue, body: str, user: User | None = None, state: str = "commented") -> Comment:
        assert pull.head, "Only a pull request has reviews"
        return _added(Comment(pull, "review", body, user or self.pat, state=state))

    def add_review_comment(
        self,
        where: Issue | Comment,
        body: str,
        user: User | None = None,
        *,
        anchor: Anchor | None = None,
        review: Comment | None = None,
    ) -> Comment:
        """Start a thread on a pull request, or reply in a comment's. Without `review` it gets an empty one."""
        pull = where if isinstance(where, Issue) else where.issue
        review = review or self.add_review(pull, "", user)
        comment = Comment(pull, "review_comment", body, review.user, review_id=review.id)
        if isinstance(where, Comment):
            assert where.thread_id, "Only a review comment has a thread"
            comment.anchor, comment.in_reply_to_id = where.anchor, where.thread_id
        else:
            comment.anchor = anchor or anchor_in(pull)
        return _added(comment)


def anchor_in(pull: Issue, path: str | None = None, line: int | None = None, diff_hunk: str | None = None) -> Anchor:
    """A place in a pull request's diff: by default, the last line of its first file."""
    assert pull.head, "Only a pull request has a diff"
    path = path or next(iter(pull.head.files))
    hunks = diffs.hunks(pull.head.files.get(path, ""), "RIGHT")
    line = line or max(hunks, default=1)
    assert diff_hunk or line in hunks, f"{path}:{line} is not in the diff: give a `diff_hunk`"
    return Anchor(path, line, diff_hunk or hunks[line])


def _added(comment: Comment) -> Comment:
    comment.issue.comments.append(comment)
    comment.issue.updated_at = comment.created_at
    return comment


def _id_for(name: str, taken: set[int]) -> int:
    first = int.from_bytes(hashlib.sha256(name.lower().encode()).digest()[:5])
    return next(each for each in itertools.count(first) if each not in taken)
