"""The routes for an installation's token: repositories, issues, pull requests, comments, reviews and reactions."""

import functools
import re
from collections.abc import Callable, Sequence

from aiohttp import web

from junior.testing.github import app, diffs, payloads
from junior.testing.github.api import Api, Call, Fields, Operation, checked, page
from junior.testing.github.faults import Refusal, Violation
from junior.testing.github.site import BOT, Anchor, Comment, CommentKind, Issue, Json, Reaction, Repository

MAX_BODY_CHARACTERS = 65_536

_PERMISSION_OF = {None: "none", "triage": "read", "maintain": "write"}
_REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")
_VERDICTS = {"COMMENT": "commented", "APPROVE": "approved", "REQUEST_CHANGES": "changes_requested"}
_LINE_COMMENT = {"path!": str, "body!": str, "line!": int, "side": str, "start_line": int, "start_side": str}


def _is_covered(api: Api, call: Call, repository: Repository) -> bool:
    token = api.tokens[call.bearer]
    return repository.installation == token.installation and repository.id in (token.repository_ids or [repository.id])


def _repository(api: Api, call: Call) -> Repository:
    """The repository that the path names. A former name is redirected, and one that the token may not see is hidden."""
    name, number = call.http.match_info.get("name", ""), call.http.match_info.get("repository_id")
    found = api.site.repository(name)
    for each in api.site.repositories:
        if not found and (str(each.id) == number or name.lower() in map(str.lower, each.former_names)):
            found = each
    if not found or (found.private and not _is_covered(api, call, found)):
        raise Refusal(404, "Not Found")
    if name and name.lower() != found.full_name.lower():
        moved = api.site.url + call.http.path_qs.replace(f"/repos/{name}", f"/repositories/{found.id}", 1)
        raise Refusal(301 if call.http.method == "GET" else 307, "Moved Permanently", {"Location": moved}, url=moved)
    return found


def _require(api: Api, call: Call, repository: Repository, name: str, level: str) -> None:
    holders = api.tokens[call.bearer].permissions, api.app.permissions
    if not (_is_covered(api, call, repository) and all(app.grants(each, name, level) for each in holders)):
        raise Refusal(
            403, "Resource not accessible by integration", {"X-Accepted-GitHub-Permissions": f"{name}={level}"}
        )


def _permit(api: Api, call: Call, issue: Issue) -> None:
    """Whatever is on a pull request needs the permission for those, even through a route for issues."""
    is_write = call.http.method != "GET"
    if is_write or issue.repository.private:
        _require(
            api, call, issue.repository, "pull_requests" if issue.head else "issues", "write" if is_write else "read"
        )
    if is_write and issue.repository.archived:
        raise Refusal(403, "Repository was archived so is read-only.")
    if is_write and issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")


def _issue(api: Api, call: Call) -> Issue:
    number = int(call.http.match_info["number"])
    issue = next((each for each in _repository(api, call).issues if each.number == number), None)
    if not issue or (re.search(r"/pulls/\d", call.path) and not issue.head):
        raise Refusal(404, "Not Found")
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    _permit(api, call, issue)
    return issue


def _comment(api: Api, call: Call, kind: CommentKind) -> Comment:
    issues = [_issue(api, call)] if "number" in call.http.match_info else _repository(api, call).issues
    for comment in (each for issue in issues if not issue.deleted for each in issue.of_kind(kind)):
        if comment.id == int(call.http.match_info["id"]):
            _permit(api, call, comment.issue)
            return comment
    raise Refusal(404, "Not Found")


def _get_repository(api: Api, call: Call) -> Json:
    return payloads.repository(api.site, _repository(api, call))


def _list_repositories(api: Api, call: Call) -> web.Response:
    shown = [payloads.repository(api.site, each) for each in api.site.repositories if _is_covered(api, call, each)]
    return page(api, call, shown, lambda some: {"total_count": len(shown), "repositories": some})


def _get_permission(api: Api, call: Call) -> Json:
    repository, login = _repository(api, call), call.http.match_info["login"]
    _require(api, call, repository, "metadata", "read")
    if not (user := api.site.user(login)):
        raise Refusal(404, f"{login} is not a user")
    role = repository.roles.get(user) or (None if repository.private else "read")
    return {
        "permission": _PERMISSION_OF.get(role, role),
        "role_name": role or "",
        "user": payloads.user(api.site, user),
    }


def _get_issue(api: Api, call: Call) -> Json:
    return payloads.issue(api.site, _issue(api, call))


def _get_pull(api: Api, call: Call) -> Json:
    return payloads.pull(api.site, _issue(api, call))


def _list_files(api: Api, call: Call) -> web.Response:
    head, files = _issue(api, call).head, []
    assert head
    for path, patch in head.files.items():
        added, deleted = patch.count("\n+"), patch.count("\n-")
        counts = {"additions": added, "deletions": deleted, "changes": added + deleted}
        files.append(
            {"sha": head.sha, "filename": path, "status": "modified", **counts} | ({"patch": patch} if patch else {})
        )
    return page(api, call, files)


def _list(kind: CommentKind, api: Api, call: Call) -> web.Response:
    since, order = call.query.get("since", ""), call.query.get("sort")
    if since and not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", since):
        raise Violation(422, "since is not of the form YYYY-MM-DDTHH:MM:SSZ")
    if order not in (None, "created", "updated") or call.query.get("direction") not in (None, "asc", "desc"):
        raise Violation(422, "There is no such order")
    found = [each for each in _issue(api, call).of_kind(kind) if each.updated_at >= since]
    if "id" in call.http.match_info:
        found = [each for each in found if each.review_id == _comment(api, call, "review").id]
    if order == "updated":
        found.sort(key=lambda each: each.updated_at)
    if order and call.query.get("direction") == "desc":  # without `sort`, GitHub ignores it
        found.reverse()
    return page(api, call, [payloads.comment(api.site, each, api.app) for each in found])


def _get(kind: CommentKind, api: Api, call: Call) -> Json:
    return payloads.comment(api.site, _comment(api, call, kind), api.app)


def _delete(kind: CommentKind, api: Api, call: Call) -> web.Response:
    comment = _comment(api, call, kind)
    comment.issue.comments.remove(comment)
    api.site.deleted.append(comment)
    if delivery := api.event(comment, "deleted", sender=payloads.user(api.site, BOT)):
        api.webhooks.start(delivery)
    return web.Response(status=204)


def _create_comment(api: Api, call: Call) -> web.Response:
    return _created(api, api.site.add_comment(_issue(api, call), _text(call.body["body"]), BOT), 201)


def _create_reply(api: Api, call: Call) -> web.Response:
    first, body = _comment(api, call, "review_comment"), _text(call.body["body"])
    if first.in_reply_to_id:
        raise Violation(422, "Replies to replies are not supported")
    review = api.site.add_review(first.issue, "", BOT)
    reply = api.site.add_review_comment(first, body, review=review)
    _echo(api, review)
    return _created(api, reply, 201)


def _create_review(api: Api, call: Call) -> web.Response:
    pull, verdict = _issue(api, call), call.body["event"]
    assert pull.head
    lines = [checked(each, _LINE_COMMENT) for each in call.body.get("comments", [])]
    if verdict not in _VERDICTS:
        raise Violation(422, f"{verdict} is no event")
    if call.body.get("commit_id", pull.head.sha) != pull.head.sha:
        raise Refusal(422, "Unprocessable Entity", errors=["The commitOID is not part of the pull request"])
    body = _text(call.body.get("body", "")) if call.body.get("body") or (verdict != "APPROVE" and not lines) else ""
    anchored = [(_text(each["body"]), _anchor(pull.head.files.get(each["path"], ""), each)) for each in lines]
    review = api.site.add_review(pull, body, BOT, _VERDICTS[verdict])
    for text, anchor in anchored:
        _echo(api, api.site.add_review_comment(pull, text, anchor=anchor, review=review))
    return _created(api, review, 200)


def _anchor(patch: str, asked: Json) -> Anchor:
    side, line, start = asked.get("side", "RIGHT"), asked["line"], asked.get("start_line")
    start_side = str(asked.get("start_side", side))
    if not {side, start_side} <= {"LEFT", "RIGHT"}:
        raise Violation(422, "A side is LEFT or RIGHT")
    if not (hunk := diffs.hunks(patch, side).get(line)):
        raise Refusal(422, "Unprocessable Entity", errors=["Pull request review thread line must be part of the diff"])
    above = diffs.hunks(patch, start_side).get(start or 0)
    if start is not None and not (above and above != hunk and hunk.startswith(above)):
        cause = "Pull request review thread start line must be part of the same hunk as the line."
        raise Refusal(422, "Unprocessable Entity", errors=[cause])
    return Anchor(asked["path"], line, hunk, side, start)


def _text(body: str) -> str:
    if not body.strip():
        raise Violation(422, "Body cannot be blank")
    if len(body) > MAX_BODY_CHARACTERS:
        raise Violation(422, f"Body is too long (maximum is {MAX_BODY_CHARACTERS} characters)")
    return body


def _created(api: Api, comment: Comment, status: int) -> web.Response:
    _echo(api, comment)
    return web.json_response(payloads.comment(api.site, comment, api.app), status=status)


def _echo(api: Api, comment: Comment) -> None:
    if delivery := api.event(comment, "submitted" if comment.kind == "review" else "created"):
        api.webhooks.start(delivery)


def _reactions(kind: CommentKind | None, api: Api, call: Call) -> web.Response:
    reactions = (_comment(api, call, kind) if kind else _issue(api, call)).reactions

    def shown(reaction: Reaction) -> Json:
        return {"id": reaction.id, "content": reaction.content, "user": payloads.user(api.site, reaction.user)}

    if call.http.method == "GET":
        return page(api, call, [shown(each) for each in reactions if call.query.get("content") in (None, each.content)])
    if call.http.method == "DELETE":
        reactions[:] = [each for each in reactions if each.id != int(call.http.match_info["reaction_id"])]
        return web.Response(status=204)
    if (content := call.body["content"]) not in _REACTIONS:
        raise Violation(422, f"{content} is no reaction")
    if old := next((each for each in reactions if (each.content, each.user) == (content, BOT)), None):
        return web.json_response(shown(old))
    reactions.append(Reaction(content, BOT))
    return web.json_response(shown(reactions[-1]), status=201)


def _both(
    name: str,
    route: str,
    answer: Callable[[Api, Call], Json | web.Response],
    query: Sequence[str] = (),
    body: Fields | None = None,
) -> list[Operation]:
    """An operation under a repository's name, and under its id."""
    method, _, path = route.partition(" ")
    starts = "repos/{name:[^/]+/[^/]+}", r"repositories/{repository_id:\d+}"
    return [Operation(name, f"{method} /api/v3/{each}{path}", "installation", answer, query, body) for each in starts]


def _for_reactions(path: str, kind: CommentKind | None) -> list[Operation]:
    answer = functools.partial(_reactions, kind)
    return [
        *_both("list_reactions", f"GET {path}/reactions", answer, (*_PAGED, "content")),
        *_both("create_reaction", f"POST {path}/reactions", answer, body={"content!": str}),
        *_both("delete_reaction", rf"DELETE {path}/reactions/{{reaction_id:\d+}}", answer),
    ]


_ISSUE, _PULL, _ID = r"/issues/{number:\d+}", r"/pulls/{number:\d+}", r"{id:\d+}"
_PAGED, _SAID = ("per_page", "page"), {"body!": str}
_REVIEW = {"event!": str, "body": str, "commit_id": str, "comments": list}
_list_review_comments = functools.partial(_list, "review_comment")

OPERATIONS = (
    Operation("list_repositories", "GET /api/v3/installation/repositories", "installation", _list_repositories, _PAGED),
    *_both("get_repository", "GET ", _get_repository),
    *_both("get_permission", "GET /collaborators/{login}/permission", _get_permission),
    *_both("get_issue", f"GET {_ISSUE}", _get_issue),
    *_both("get_pull", f"GET {_PULL}", _get_pull),
    *_both("list_files", f"GET {_PULL}/files", _list_files, _PAGED),
    *_both("list_comments", f"GET {_ISSUE}/comments", functools.partial(_list, "issue_comment"), (*_PAGED, "since")),
    *_both("get_comment", f"GET /issues/comments/{_ID}", functools.partial(_get, "issue_comment")),
    *_both("create_comment", f"POST {_ISSUE}/comments", _create_comment, body=_SAID),
    *_both(
        "list_review_comments", f"GET {_PULL}/comments", _list_review_comments, (*_PAGED, "since", "sort", "direction")
    ),
    *_both("list_review_comments", f"GET {_PULL}/reviews/{_ID}/comments", _list_review_comments, _PAGED),
    *_both("get_review_comment", f"GET /pulls/comments/{_ID}", functools.partial(_get, "review_comment")),
    *_both("delete_comment", f"DELETE /issues/comments/{_ID}", functools.partial(_delete, "issue_comment")),
    *_both("delete_review_comment", f"DELETE /pulls/comments/{_ID}", functools.partial(_delete, "review_comment")),
    *_both("create_reply", f"POST {_PULL}/comments/{_ID}/replies", _create_reply, body=_SAID),
    *_both("list_reviews", f"GET {_PULL}/reviews", functools.partial(_list, "review"), _PAGED),
    *_both("get_review", f"GET {_PULL}/reviews/{_ID}", functools.partial(_get, "review")),
    *_both("create_review", f"POST {_PULL}/reviews", _create_review, body=_REVIEW),
    *_for_reactions(_ISSUE, None),
    *_for_reactions(f"/issues/comments/{_ID}", "issue_comment"),
    *_for_reactions(f"/pulls/comments/{_ID}", "review_comment"),
)
