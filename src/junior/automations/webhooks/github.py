"""Reads the payload of a GitHub webhook as an Event."""

import json
import re
from urllib.parse import unquote_to_bytes

from junior.automations.webhooks import payloads
from junior.automations.webhooks.github_payloads import Action, CheckedPullRequest, CheckHook, CommentHook, IssueHook
from junior.contract import Event

_CHANGES = {
    "opened": "was opened",
    "closed": "was closed",
    "reopened": "was reopened",
    "edited": "was edited",
    "labeled": "got a label",
    "unlabeled": "lost a label",
    "assigned": "was assigned",
    "unassigned": "lost an assignee",
}
_COMMENTS = {"created": "got a {}", "edited": "had a {} edited"}

# The kinds and actions that Junior uses, each with the words for it in a summary.
ACTIONS = {
    "issues": _CHANGES,
    "pull_request": _CHANGES
    | {
        "synchronize": "got new commits",
        "ready_for_review": "is ready for review",
        "converted_to_draft": "became a draft",
        "review_requested": "has a new request for review",
    },
    "issue_comment": _COMMENTS,
    "pull_request_review_comment": _COMMENTS,
    "pull_request_review": {"submitted": "got a {}", "dismissed": "had a {} dismissed"},
    "check_run": {"completed": "A check run"},
    "check_suite": {"completed": "A check suite"},
    "workflow_run": {"completed": "A workflow run"},
}
_OTHER_SPELLINGS = {"opened": ["created"], "synchronize": ["synchronized"]}
_OUTCOMES = {"success": "succeeded", "failure": "failed", "timed_out": "failed", "startup_failure": "failed"}
_PULL_REQUEST_URL = re.compile(r"/repos/([\w.-]{1,100}/[\w.-]{1,100})/pulls/\d+$")


def parse_event(kind: str, body: bytes) -> Event | None:
    """The Event, if Junior uses this `X-GitHub-Event` kind. A bad body raises `ValueError` or `RecursionError`."""
    if kind not in ACTIONS:
        return None
    fields = json.loads(unwrapped(body))
    if Action.model_validate(fields).action not in ACTIONS[kind]:
        return None
    match kind:
        case "issues":
            return _issue(IssueHook.model_validate(fields))
        case "pull_request":
            return _pull_request(IssueHook.model_validate(fields))
        case "check_run" | "check_suite" | "workflow_run":
            return _check(kind, CheckHook.model_validate(fields))
        case _:
            return _comment(kind, CommentHook.model_validate(fields))


def unwrapped(body: bytes) -> bytes:
    """The JSON of a webhook, which may be sent as a form."""
    is_form = body.startswith(b"payload=")
    return unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" ")) if is_form else body


def _issue(hook: IssueHook) -> Event:
    issue, others = hook.issue, _OTHER_SPELLINGS.get(hook.action, [])
    reason = issue.state_reason if hook.action == "closed" else None
    return Event(
        resource=f"github:{_name(hook)}",
        type=f"issue.{hook.action}",
        aliases=[f"issues.{hook.action}", *(f"issue.{other}" for other in others)],
        summary=f"Issue {_name(hook)} {_CHANGES[hook.action]}.",
        done_by=hook.sender,
        details=payloads.details(author=issue.author, assignee=hook.assignee, reason=reason, url=issue.html_url),
        text=payloads.text(title=issue.title, label=hook.label, body=issue.body),
    )


def _pull_request(hook: IssueHook) -> Event:
    pull = hook.issue
    merged = bool(pull.merged) if hook.action == "closed" else None
    others = ["merged"] if merged else _OTHER_SPELLINGS.get(hook.action, [])
    return Event(
        resource=f"github:{_name(hook)}",
        type=f"pull_request.{hook.action}",
        aliases=[f"pull_request.{other}" for other in others] or None,
        summary=f"Pull request {_name(hook)} {'was merged' if merged else ACTIONS['pull_request'][hook.action]}.",
        done_by=hook.sender,
        details=payloads.details(
            merged=merged,
            draft=pull.draft or None,
            author=pull.author,
            assignee=hook.assignee,
            reviewer=hook.requested_reviewer,
            commit=pull.head_sha,
            url=pull.html_url,
        ),
        text=payloads.text(
            title=pull.title,
            branch=pull.head_branch,
            base_branch=pull.base_branch,
            label=hook.label,
            reviewing_team=hook.requested_team,
            body=pull.body,
        ),
    )


def _comment(kind: str, hook: CommentHook) -> Event:
    comment = hook.comment
    noun = kind.removeprefix("issue_").removeprefix("pull_request_").replace("_", " ")
    family = "issue" if kind == "issue_comment" and not hook.issue.pull_request else "pull_request"
    state = comment.state.lower() if comment.state else None
    aliases = {
        "created": ["comment.created", f"{family}.commented"],
        "edited": ["comment.edited"],
        "submitted": ["pull_request.reviewed"],
    }.get(hook.action, [])
    if hook.action == "submitted" and state in {"approved", "changes_requested"}:
        aliases += [f"pull_request.{state}", f"{kind}.{state}"]
    return Event(
        resource=f"github:{_name(hook)}",
        type=f"{kind}.{hook.action}",
        aliases=aliases or None,
        summary=f"{family.replace('_', ' ').capitalize()} {_name(hook)} {ACTIONS[kind][hook.action].format(noun)}.",
        done_by=hook.sender,
        details=payloads.details(state=state, line=comment.line, url=comment.html_url),
        text=payloads.text(title=hook.issue.title, file=comment.path, **{noun: comment.body}),
    )


def _check(kind: str, hook: CheckHook) -> Event:
    check, repository = hook.check, hook.repository.full_name
    pulls = list(dict.fromkeys(_checked_pull_name(hook, pull) for pull in check.pull_requests or [] if pull))
    # Anyone can open a pull request from our branch into a fork, under a name of their choice. It is only related.
    name = next((pull for pull in pulls if pull.startswith(f"{repository}#")), repository)
    outcome = _OUTCOMES.get(check.conclusion or "")
    branch, title = check.suite_branch or check.head_branch, check.output_title or check.display_title
    return Event(
        resource=f"github:{name}",
        related=[f"github:{pull}" for pull in pulls if pull != name] or None,
        type=f"{kind}.completed",
        aliases=[f"{kind}.{outcome}"] if outcome else None,
        summary=f"{ACTIONS[kind][hook.action]} of {name} {outcome or 'ended'}.",
        done_by=hook.sender,
        details=payloads.details(conclusion=check.conclusion, commit=check.head_sha, url=check.html_url),
        text=payloads.text(name=check.name, app=check.app, branch=branch, title=title, output=check.output),
    )


def _checked_pull_name(hook: CheckHook, pull: CheckedPullRequest) -> str:
    """OWNER/REPO#NUMBER in the pull request's base repository, which may not be the one that ran the check."""
    is_elsewhere = pull.repository_id not in (None, hook.repository.id)
    found = _PULL_REQUEST_URL.search(pull.url or "")
    return f"{found[1] if is_elsewhere and found else hook.repository.full_name}#{pull.number}"


def _name(hook: IssueHook) -> str:
    return f"{hook.repository.full_name}#{hook.issue.number}"
