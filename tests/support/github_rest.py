"""The fake GitHub's REST API. The App, its JSON web tokens and the checks of each request are those of `FakeGitHub`."""

import json

from aiohttp import web

from tests.plugins.fake_github import PAGE, PERSONAL_TOKEN, PULL, REPOSITORY, STATE, FakeGitHub
from tests.plugins.rest_api import TEXT, TEXTS, Operation, Refusal, one_of, shape
from tests.support.github_repository import LOGIN, OWNER

FLAG = {"type": "boolean"}
ISSUE = f"{REPOSITORY}/issues/{{issue_number}}"
WORDS = {"title": TEXT, "body": TEXT, "labels": TEXTS}
CHANGE = shape(state=one_of("open closed"), state_reason=one_of("completed not_planned duplicate reopened"), **WORDS)
NEW_PULL = shape("title head base", title=TEXT, head=TEXT, base=TEXT, body=TEXT, draft=FLAG, maintainer_can_modify=FLAG)
MERGE = shape(commit_title=TEXT, commit_message=TEXT, sha=TEXT, merge_method=one_of("merge squash rebase"))
SCOPE = shape(repositories=TEXTS, permissions={"type": "object", "additionalProperties": one_of("read write admin")})
USER = {"login": LOGIN, "id": 1, "type": "User"}


class Rest(FakeGitHub):
    prefix = ""
    operations = (
        Operation("POST", "/app/installations/{installation_id}/access_tokens", "app", "mint", body=SCOPE),
        Operation("GET", "/user", "token", "user"),
        Operation("GET", REPOSITORY, "token", "repository"),
        Operation("DELETE", f"{REPOSITORY}/git/refs/{{ref:.+}}", "token", "delete_ref"),
        Operation("GET", f"{REPOSITORY}/labels", "token", "labels", shape(**PAGE)),
        Operation("GET", f"{REPOSITORY}/issues", "token", "list_issues", shape(state=STATE, **PAGE)),
        Operation("POST", f"{REPOSITORY}/issues", "token", "create_issue", body=shape("title", **WORDS)),
        Operation("GET", ISSUE, "token", "issue"),
        Operation("PATCH", ISSUE, "token", "change_issue", body=CHANGE),
        Operation("GET", f"{ISSUE}/comments", "token", "list_comments", shape(**PAGE)),
        Operation("POST", f"{ISSUE}/comments", "token", "comment", body=shape("body", body=TEXT)),
        Operation("POST", f"{ISSUE}/labels", "token", "add_labels", body=shape("labels", labels=TEXTS)),
        Operation("GET", f"{REPOSITORY}/pulls", "token", "pulls", shape(state=STATE, head=TEXT, base=TEXT, **PAGE)),
        Operation("POST", f"{REPOSITORY}/pulls", "token", "create_pull", body=NEW_PULL),
        Operation("GET", PULL, "token", "pull"),
        Operation("PUT", f"{PULL}/merge", "token", "merge", body=MERGE),
    )

    def __init__(self, repositories):
        super().__init__()
        self._repositories, self.faults, self.served = repositories, [], []

    def routes(self):
        known = [web.route(each.method, each.path, self._handler(each)) for each in self.operations]
        return [*known, web.route("*", "/{rest:.*}", self._handler(None))]

    def is_valid(self, token):
        return token in [*self.tokens, PERSONAL_TOKEN]

    def admit(self, request, operation=None):
        if not request.headers.get("User-Agent"):
            raise self.fault(403, "A request needs a User-Agent")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if operation and operation.needs == "app":
            self._admit_app(scheme, token)
        elif scheme.lower() not in {"bearer", "token"} or not self.is_valid(token):
            raise Refusal(401, "Bad credentials")

    async def _body(self, request, operation):
        """As on GitHub, a body is JSON whatever its Content-Type, and one with no required field may be left out."""
        try:
            body = json.loads(await request.read() or "{}")
        except ValueError:
            raise self.fault(400, "Problems parsing JSON") from None
        return self._check(operation.body or shape(), body)

    def user(self, *_):
        return USER

    def repository(self, request, _):
        found = self._repository(request)
        names = {"name": found.name.partition("/")[2], "full_name": found.name, "owner": {"login": OWNER}}
        links = {"html_url": found.url, "clone_url": f"{found.url}.git"}
        return names | links | {"node_id": f"R:{found.name}", "private": True, "default_branch": "main"}

    def delete_ref(self, request, _):
        self._repository(request).delete_ref(request.match_info["ref"])
        return web.Response(status=204)

    def labels(self, request, _):
        return _page(request, [{"name": name} for name in self._repository(request).labels])

    def list_issues(self, request, _):
        repository = self._repository(request)
        return _page(request, [_issue(item) for item in _in_state(request, repository.issues + repository.pulls)])

    def create_issue(self, request, body):
        return web.json_response(_issue(self._repository(request).open_issue(**body)), status=201)

    def issue(self, request, _):
        return _issue(self._item(request))

    def change_issue(self, request, body):
        repository, item = self._repository(request), self._item(request)
        item.update({key: body[key] for key in ("title", "body") if key in body})
        repository.label(item, body.get("labels", item["labels"]))
        if "state" in body:
            repository.set_state(item, body["state"], body.get("state_reason"))
        return _issue(item)

    def list_comments(self, request, _):
        return _page(request, [{"body": body, "user": USER} for body in self._item(request)["comments"]])

    def comment(self, request, body):
        url = self._repository(request).comment(self._item(request), body["body"])
        return web.json_response(body | {"html_url": url, "user": USER}, status=201)

    def add_labels(self, request, body):
        return self.change_issue(request, {"labels": self._item(request)["labels"] + body["labels"]})["labels"]

    def pulls(self, request, _):
        repository, query = self._repository(request), request.query
        pulls = [_pull(repository, pull) for pull in _in_state(request, repository.pulls)]
        # GitHub ignores a `head` that lacks its owner.
        if ":" in query.get("head", ""):
            pulls = [pull for pull in pulls if pull["head"]["label"] == query["head"]]
        return _page(request, [pull for pull in pulls if query.get("base") in {None, pull["base"]["ref"]}])

    def create_pull(self, request, body):
        repository = self._repository(request)
        body.pop("maintainer_can_modify", None)
        return web.json_response(_pull(repository, repository.open_pull(**body)), status=201)

    def pull(self, request, _):
        return _pull(self._repository(request), self._item(request))

    def merge(self, request, body):
        pull = self._item(request)
        self._repository(request).merge(pull, body.get("merge_method", "merge"), body.get("sha"))
        return {"sha": pull["merge_commit_sha"], "merged": True, "message": "Pull Request successfully merged"}

    def _repository(self, request):
        if not (found := self._repositories.get("{owner}/{repo}".format_map(request.match_info).lower())):
            raise Refusal(404, "Not Found")
        return found

    def _item(self, request):
        number = request.match_info.get("issue_number") or request.match_info["pull_number"]
        item = number.isdecimal() and self._repository(request).numbered(int(number))
        if not item or ("pull_number" in request.match_info and "head" not in item):
            raise Refusal(404, "Not Found")
        return item


def _in_state(request, items):
    wanted = [item for item in items if request.query.get("state", "open") in {"all", item["state"]}]
    return sorted(wanted, key=lambda item: -item["number"])


def _page(request, items):
    size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
    following = request.url.with_scheme("https").update_query(page=page + 1)
    more = {"Link": f'<{following}>; rel="next"'} if items[page * size :] else {}
    return web.json_response(items[(page - 1) * size : page * size], headers=more)


def _common(item):
    plain = {key: item[key] for key in ("number", "title", "state", "html_url", "created_at", "closed_at")}
    labels = [{"name": name} for name in item["labels"]]
    return plain | {"body": item["body"] or None, "user": USER, "labels": labels, "comments": len(item["comments"])}


def _issue(item):
    as_pull = {"pull_request": {"html_url": item["html_url"]}} if "head" in item else {}
    return _common(item) | {"state_reason": item.get("state_reason")} | as_pull


def _pull(repository, pull):
    head = {"ref": pull["head"], "label": f"{OWNER}:{pull['head']}", "sha": repository.head_sha(pull)}
    plain = {key: pull[key] for key in ("draft", "merged", "merge_commit_sha")}
    return _common(pull) | plain | {"head": head, "base": {"ref": pull["base"]}}
