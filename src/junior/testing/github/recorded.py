"""Adds to the fake GitHub whatever a payload from the real one speaks of, so that the API agrees with it."""

from junior.testing.github.site import Anchor, Comment, CommentKind, Head, Issue, Json, Repository, Site, User


def learn(site: Site, payload: Json) -> Issue | Comment | None:
    """Give the payload's comment or review, or else its issue or pull request. Its sender may write there."""
    if "repository" not in payload:
        return None
    repository = _repository(site, payload["repository"])
    repository.roles.setdefault(_user(site, payload["sender"]), "write")
    if not (shown := payload.get("issue") or payload.get("pull_request")):
        return None
    issue = _issue(site, repository, shown)
    said = payload.get("comment") or payload.get("review")
    if not said:
        return issue
    kind: CommentKind = "review" if "review" in payload else "review_comment" if "path" in said else "issue_comment"
    comment = Comment(issue, kind, said["body"] or "", _user(site, said["user"]), said["id"])
    comment.created_at = said.get("created_at") or said["submitted_at"]
    comment.updated_at = said.get("updated_at", comment.created_at)
    comment.state = said.get("state", comment.state)
    if kind == "review_comment":
        comment.anchor = Anchor(said["path"], said["line"] or said["original_line"], said["diff_hunk"], said["side"])
        comment.in_reply_to_id, comment.review_id = said.get("in_reply_to_id"), said["pull_request_review_id"]
    kept = [each for each in issue.comments if (each.kind, each.id) != (kind, comment.id)]
    issue.comments = sorted(kept if payload["action"] == "deleted" else [*kept, comment], key=lambda each: each.id)
    return comment


def _user(site: Site, shown: Json) -> User:
    user = site.add_user(shown["login"], type=shown["type"])
    user.id = shown["id"]
    return user


def _repository(site: Site, shown: Json) -> Repository:
    _user(site, shown["owner"])
    repository = site.repository(shown["full_name"]) or site.add_repository(shown["full_name"], fork=shown["fork"])
    repository.id, repository.private = shown["id"], shown["private"]
    return repository


def _issue(site: Site, repository: Repository, shown: Json) -> Issue:
    issue = next((each for each in repository.issues if each.number == shown["number"]), None)
    issue = issue or site.add_issue(repository, user=_user(site, shown["user"]), number=shown["number"])
    for name in ("id", "title", "body", "state", "locked", "created_at", "updated_at"):
        setattr(issue, name, shown[name])
    if head := shown.get("head"):
        issue.head = Head(head["repo"] and _repository(site, head["repo"]), head["ref"], head["sha"])
    elif "pull_request" in shown:
        issue.head = issue.head or Head(repository)
    return issue
