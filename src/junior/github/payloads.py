"""The fields that Junior reads from GitHub's REST API and from its webhooks about comments. Others are ignored."""

from typing import Annotated

from pydantic import AliasChoices, AwareDatetime, Field

from junior.contract import GithubId, GithubLogin, GithubRepository, Visibility
from junior.contract.base import storable
from junior.text.outside_json import Maybe, Payload, nested


class User(Payload):
    id: GithubId
    login: GithubLogin
    type: Maybe[str] = None

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Repository(Payload):
    id: GithubId
    full_name: GithubRepository
    owner_id: Maybe[GithubId] = nested("owner", "id")
    private: Maybe[bool] = None
    """True for an enterprise's internal repository too."""

    @property
    def visibility(self) -> Visibility:
        return "public" if self.private is False else "private"


class Comment(Payload):
    """A comment, a review comment, a review, or the description of an issue."""

    id: GithubId
    user: Maybe[User] = None
    """Absent once the account is deleted."""
    body: Maybe[str] = None
    author_association: Maybe[str] = None
    created_at: Maybe[AwareDatetime] = Field(None, validation_alias=AliasChoices("submitted_at", "created_at"))
    updated_at: Maybe[AwareDatetime] = None
    state: Maybe[str] = None
    in_reply_to_id: Maybe[GithubId] = None
    path: Maybe[str] = None
    side: Maybe[str] = None
    start_line: Maybe[int] = None
    line: Maybe[int] = None
    """Absent once later commits have changed that place."""
    original_line: Maybe[int] = None
    diff_hunk: Maybe[str] = None


class Issue(Comment):
    """An issue or a pull request. Only a pull request that was read as one has a head and a base."""

    number: int = Field(gt=0, lt=2**31)
    title: Maybe[str] = None
    pull_request: Maybe[Payload] = None
    merged: Maybe[bool] = None
    head_sha: Maybe[str] = nested("head", "sha")
    head_branch: Maybe[str] = nested("head", "ref")
    head_repository_id: Maybe[int] = nested("head", "repo", "id")
    base_branch: Maybe[str] = nested("base", "ref")

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None or self.head_sha is not None


class Hook(Payload):
    action: str
    repository: Repository
    sender: User
    issue: Issue = Field(validation_alias=AliasChoices("issue", "pull_request"))
    comment: Comment | None = Field(None, validation_alias=AliasChoices("comment", "review"))
    previous_body: Maybe[str] = nested("changes", "body", "from")
    previous_title: Maybe[str] = nested("changes", "title", "from")


class RepositoryHook(Payload):
    repository: Repository


class Permission(Payload):
    permission: str
    """`admin`, `write`, `read` or `none`. GitHub counts maintain as write, and triage as read."""
    user: Maybe[User] = None


class App(Payload):
    id: int
    slug: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    html_url: Maybe[str] = None
    permissions: dict[str, str] = Field(default_factory=dict)
    events: list[str] = Field(default_factory=list)

    def is_author(self, login: str) -> bool:
        return login.lower() == f"{self.slug.lower()}[bot]"


class NewApp(App):
    """What a manifest's code is exchanged for."""

    pem: str = Field(repr=False)
    webhook_secret: str = Field(repr=False)
    client_id: str
    client_secret: str = Field(repr=False)


class Installation(Payload):
    id: int
    account: Maybe[str] = nested("account", "login")
    permissions: dict[str, str] = Field(default_factory=dict)
    suspended_at: Maybe[str] = None


class Token(Payload):
    token: str = Field(pattern=r"^[!-~]+$", repr=False)


class UserToken(Payload):
    access_token: str | None = Field(None, pattern=r"^[!-~]+$", repr=False)
    error: Maybe[Annotated[str, Field(pattern=r"^[a-z_]{1,100}$")]] = None


class HookConfig(Payload):
    url: Maybe[str] = None


class HookDelivery(Payload):
    id: int
    guid: str
    delivered_at: AwareDatetime
    status_code: Maybe[int] = None
    event: Maybe[str] = None

    @property
    def is_acknowledged(self) -> bool:
        return (self.status_code or 0) in range(200, 300)


class Error(Payload):
    message: str


def storable_texts(fields: dict[str, object]) -> dict[str, object]:
    """An `object_hook` for `json.loads`, since JSON can spell characters that no database takes."""
    return {name: storable(value) if isinstance(value, str) else value for name, value in fields.items()}
