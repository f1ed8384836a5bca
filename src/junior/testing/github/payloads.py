"""The JSON form of what the fake GitHub holds. It has fewer fields than GitHub's, and none that GitHub lacks."""

from junior.testing.github.app import APP_ID, CLIENT_ID, SLUG, App
from junior.testing.github.site import BOT, Comment, Issue, Json, Repository, Site, User

_BASE_SHA = "f9" * 20


def user(site: Site, account: User) -> Json:
    page = f"apps/{account.login.removesuffix('[bot]')}" if account.type == "Bot" else account.login
    links = _links(site, account.id, f"users/{account.login}", page)
    return links | {"login": account.login, "type": account.type, "site_admin": False}


def app(site: Site, registered: App) -> Json:
    return {
        "id": APP_ID,
        "node_id": f"A_{APP_ID}",
        "client_id": CLIENT_ID,
        "slug": SLUG,
        "name": SLUG.title(),
        "owner": user(site, site.acme),
        "html_url": f"{site.url}/apps/{SLUG}",
        "permissions": {"metadata": "read"} | registered.permissions,
        "events": registered.events,
    }


def repository(site: Site, found: Repository) -> Json:
    return _links(site, found.id, f"repos/{found.full_name}", found.full_name) | {
        "name": found.name,
        "full_name": found.full_name,
        "owner": user(site, found.owner),
        "private": found.private,
        "visibility": "private" if found.private else "public",
        "description": None,
        "fork": found.fork,
        "archived": found.archived,
        "disabled": False,
        "default_branch": "main",
        "clone_url": f"{site.url}/{found.full_name}.git",
    }


def issue(site: Site, found: Issue) -> Json:
    """An issue, or a pull request as the routes for issues show it, under another id than its own."""
    shown = _issue_or_pull(site, found, "issues") | {
        "repository_url": f"{site.api_url}/repos/{found.repository.full_name}",
        "comments": len(found.of_kind("issue_comment")),
    }
    if found.head:
        shown["id"] = found.id + 10**13
        shown["pull_request"] = {"url": _url(site, found, "pulls"), "html_url": shown["html_url"], "merged_at": None}
    return shown


def pull(site: Site, found: Issue, *, whole: bool = True) -> Json:
    """A pull request. The webhooks for reviews leave its counts out."""
    assert found.head
    counts = {"merged": False, "maintainer_can_modify": False, "changed_files": len(found.head.files)}
    return _issue_or_pull(site, found, "pulls") | {
        "issue_url": _url(site, found, "issues"),
        "draft": False,
        "merged_at": None,
        "head": _branch(site, found.head.repository, found.head.ref, found.head.sha),
        "base": _branch(site, found.repository, "main", _BASE_SHA),
        **(counts if whole else {}),
    }


def comment(site: Site, found: Comment, registered: App) -> Json:
    """A comment of any kind, as the API gives it. A webhook has a review's state in lower case."""
    on, name = found.issue, found.issue.repository.full_name
    shown = {"user": user(site, found.user), "body": found.body, "author_association": _association(on, found.user)}
    times = {"created_at": found.created_at, "updated_at": found.updated_at}
    if found.kind == "issue_comment":
        links = _links(
            site, found.id, f"repos/{name}/issues/comments/{found.id}", f"{_page(on)}#issuecomment-{found.id}"
        )
        via = app(site, registered) if found.user is BOT else None
        return links | shown | times | {"issue_url": _url(site, on, "issues"), "performed_via_github_app": via}
    assert on.head
    shown |= {"commit_id": on.head.sha, "pull_request_url": _url(site, on, "pulls")}
    if found.kind == "review":
        links = _links(site, found.id, None, f"{_page(on)}#pullrequestreview-{found.id}")
        return links | shown | {"state": found.state.upper(), "submitted_at": found.created_at}
    assert found.anchor
    links = _links(site, found.id, f"repos/{name}/pulls/comments/{found.id}", f"{_page(on)}#discussion_r{found.id}")
    place = vars(found.anchor) | {
        "original_line": found.anchor.line,
        "original_start_line": found.anchor.start_line,
        "start_side": found.anchor.side if found.anchor.start_line else None,
        "original_commit_id": on.head.sha,
        "subject_type": "line",
        "pull_request_review_id": found.review_id,
    }
    return links | shown | times | place | ({"in_reply_to_id": found.in_reply_to_id} if found.in_reply_to_id else {})


def event(site: Site, registered: App, subject: Issue | Comment, action: str) -> tuple[str, Json]:
    """The kind and payload of the webhook that tells of `action` on an issue or a comment."""
    on = subject if isinstance(subject, Issue) else subject.issue
    payload = about(site, on.repository, action, subject.user)
    if isinstance(subject, Issue):
        if on.head:
            return "pull_request", payload | {"number": on.number, "pull_request": pull(site, on)}
        return "issues", payload | {"issue": issue(site, on)}
    shown = comment(site, subject, registered)
    if subject.kind == "issue_comment":
        return "issue_comment", payload | {"issue": issue(site, on), "comment": shown}
    payload["pull_request"] = pull(site, on, whole=False)
    if subject.kind == "review":
        review = shown | {"state": subject.state, "body": subject.body or None}
        return "pull_request_review", payload | {"review": review}
    return "pull_request_review_comment", payload | {"comment": shown}


def about(site: Site, found: Repository, action: str, sender: User) -> Json:
    """What every webhook for a repository has."""
    return {
        "action": action,
        "repository": repository(site, found),
        "sender": user(site, sender),
        "installation": {"id": found.installation, "node_id": f"N_{found.installation}"},
    }


def _issue_or_pull(site: Site, found: Issue, route: str) -> Json:
    return _links(site, found.id, None, _page(found)) | {
        "url": _url(site, found, route),
        "number": found.number,
        "title": found.title,
        "body": found.body or None,
        "user": user(site, found.user),
        "state": found.state,
        "locked": found.locked,
        "labels": [],
        "assignees": [],
        "author_association": _association(found, found.user),
        "created_at": found.created_at,
        "updated_at": found.updated_at,
        "closed_at": found.updated_at if found.state == "closed" else None,
    }


def _branch(site: Site, found: Repository | None, ref: str, sha: str) -> Json:
    if found is None:
        return {"label": f"unknown:{ref}", "ref": ref, "sha": sha, "user": None, "repo": None}
    owner = user(site, found.owner)
    return {
        "label": f"{found.owner.login}:{ref}",
        "ref": ref,
        "sha": sha,
        "user": owner,
        "repo": repository(site, found),
    }


def _association(on: Issue, account: User) -> str:
    """As on GitHub, this does not say who may write: a collaborator may only read."""
    return "OWNER" if account is on.repository.owner else "COLLABORATOR" if account in on.repository.roles else "NONE"


def _links(site: Site, id: int, route: str | None, page: str) -> Json:
    links = {"id": id, "node_id": f"N_{id}", "html_url": f"{site.url}/{page}"}
    return links | ({"url": f"{site.api_url}/{route}"} if route else {})


def _page(found: Issue) -> str:
    return f"{found.repository.full_name}/{'pull' if found.head else 'issues'}/{found.number}"


def _url(site: Site, found: Issue, route: str) -> str:
    return f"{site.api_url}/repos/{found.repository.full_name}/{route}/{found.number}"
