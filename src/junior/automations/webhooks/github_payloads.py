"""The fields that Junior reads from GitHub's webhooks. Others are ignored."""

from typing import Annotated

from pydantic import AliasChoices, Field

from junior.automations.webhooks.payloads import Payload, Url, Word
from junior.text.outside_json import Maybe, nested

Number = Annotated[int, Field(gt=0, lt=2**63)]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
Login = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}(\[bot\])?$")]


class Repository(Payload):
    id: Maybe[int] = None
    full_name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}/[A-Za-z0-9_.-]{1,100}$")]


class Issue(Payload):
    """An issue, or a pull request, which GitHub numbers and comments on as an issue."""

    number: Number
    title: Maybe[str] = None
    body: Maybe[str] = None
    html_url: Maybe[Url] = None
    author: Maybe[Login] = nested("user", "login")
    state_reason: Maybe[Word] = None
    pull_request: Maybe[Payload] = None
    draft: Maybe[bool] = None
    merged: Maybe[bool] = None
    head_sha: Maybe[Sha] = nested("head", "sha")
    head_branch: Maybe[str] = nested("head", "ref")
    base_branch: Maybe[str] = nested("base", "ref")


class Comment(Payload):
    """A comment or a review."""

    body: Maybe[str] = None
    html_url: Maybe[Url] = None
    state: Maybe[Word] = None
    path: Maybe[str] = None
    line: Maybe[Number] = None


class CheckedPullRequest(Payload):
    number: Number
    url: Maybe[Url] = None
    repository_id: Maybe[int] = nested("base", "repo", "id")


class Check(Payload):
    """A check run, a check suite or a workflow run."""

    name: Maybe[str] = None
    app: Maybe[str] = nested("app", "name")
    display_title: Maybe[str] = None
    output_title: Maybe[str] = nested("output", "title")
    output: Maybe[str] = nested("output", "summary")
    conclusion: Maybe[Word] = None
    head_sha: Maybe[Sha] = None
    head_branch: Maybe[str] = None
    suite_branch: Maybe[str] = nested("check_suite", "head_branch")
    html_url: Maybe[Url] = None
    pull_requests: Maybe[list[Maybe[CheckedPullRequest]]] = None


class Action(Payload):
    action: Maybe[str] = None


class Hook(Payload):
    action: str
    repository: Repository
    sender: Maybe[Login] = nested("sender", "login")


class IssueHook(Hook):
    issue: Issue = Field(validation_alias=AliasChoices("issue", "pull_request"))
    label: Maybe[str] = nested("label", "name")
    assignee: Maybe[Login] = nested("assignee", "login")
    requested_reviewer: Maybe[Login] = nested("requested_reviewer", "login")
    requested_team: Maybe[str] = nested("requested_team", "name")


class CommentHook(IssueHook):
    comment: Comment = Field(validation_alias=AliasChoices("comment", "review"))


class CheckHook(Hook):
    check: Check = Field(validation_alias=AliasChoices("check_run", "check_suite", "workflow_run"))
