"""The part of GitHub's OpenAPI description that the plugin calls, for `acme/shop`. The App is the testing kit's."""

import base64
import secrets
import time

from aiohttp import web

from junior.testing.github import app, faults
from tests.plugins.rest_api import NUMBER, TEXT, TEXTS, Operation, Refusal, RestApi, one_of, shape

APP_ID, INSTALLATION_ID, PERSONAL_TOKEN = str(app.APP_ID), str(app.INSTALLATION_ID), "github_pat_of_the_whole_team"
SITE, SHA, WHEN = "https://github.example/acme/shop", "6dcb09b5" * 5, "2026-03-01T10:00:00Z"
SOURCE = "def total(items):\n    return sum(item['price'] for item in items)\n"

PAGE = {"per_page": {"pattern": "^([1-9][0-9]?|100)$"}, "page": NUMBER}
STATE = one_of("open closed all")
REPOSITORY = "/repos/{owner}/{repo}"
ISSUE, PULL = f"{REPOSITORY}/issues/{{issue_number}}", f"{REPOSITORY}/pulls/{{pull_number}}"
WORDS = {"title": TEXT, "body": TEXT, "labels": TEXTS, "assignees": TEXTS}
LISTING = shape(state=STATE, labels=TEXT, sort=one_of("created updated comments"), **PAGE)
CHANGE = shape(state=one_of("open closed"), state_reason=one_of("completed not_planned duplicate reopened"), **WORDS)


class FakeGitHub(RestApi):
    prefix, error_key = "/api/v3", "message"
    operations = (
        Operation("POST", "/app/installations/{installation_id}/access_tokens", "app", "mint"),
        Operation("GET", "/search/issues", "issues=read", "search", shape("q", q=TEXT, **PAGE)),
        Operation("GET", f"{REPOSITORY}/issues", "issues=read", "list_issues", LISTING),
        Operation("POST", f"{REPOSITORY}/issues", "issues=write", "create_issue", body=shape("title", **WORDS)),
        Operation("GET", ISSUE, "issues=read", "issue"),
        Operation("PATCH", ISSUE, "issues=write", "change_issue", body=CHANGE),
        Operation("GET", f"{ISSUE}/comments", "issues=read", "list_comments", shape(since=TEXT, **PAGE)),
        Operation("POST", f"{ISSUE}/comments", "issues=write", "comment", body=shape("body", body=TEXT)),
        Operation("POST", f"{ISSUE}/labels", "issues=write", "add_labels", body=shape(labels=TEXTS)),
        Operation("GET", f"{REPOSITORY}/labels", "issues=read", "labels", shape(**PAGE)),
        Operation("GET", f"{REPOSITORY}/pulls", "pull_requests=read", "pulls", shape(state=STATE, **PAGE)),
        Operation("GET", PULL, "pull_requests=read", "pull"),
        Operation("GET", f"{PULL}/files", "pull_requests=read", "files", shape(**PAGE)),
        Operation("GET", f"{REPOSITORY}/commits/{{ref}}/check-runs", "checks=read", "checks", shape(**PAGE)),
        Operation("GET", f"{REPOSITORY}/commits", "contents=read", "commits", shape(path=TEXT, sha=TEXT, **PAGE)),
        Operation("GET", f"{REPOSITORY}/contents/{{path:.*}}", "contents=read", "content", shape(ref=TEXT)),
    )

    def __init__(self):
        self.private_key = app.private_key()
        self.tokens, self.assertions = [], []
        """Those that are still good, and the App's signed requests for them."""

    @property
    def settings(self):
        return {
            "GITHUB_API_URL": self.url + self.prefix,
            "GITHUB_APP_ID": APP_ID,
            "GITHUB_APP_PRIVATE_KEY": self.private_key,
            "GITHUB_INSTALLATION_ID": INSTALLATION_ID,
        }

    def reset(self):
        super().reset()
        self.permissions = {"issues=read", "issues=write", "pull_requests=read", "checks=read", "contents=read"}
        self.issues, self.comments = {}, [self._comment("Me too.")]
        self._add(42, title="KeyError in the basket", body="It breaks.", labels=["bug"], assignees=["sam"])
        self._add(43, title="Default the price")["pull_request"] = {"html_url": f"{SITE}/pull/43"}

    def admit(self, request, operation):
        if not request.headers.get("User-Agent"):
            raise self.fault(403, "A request needs a User-Agent")
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            raise self.fault(400, "That version of the API is not supported")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if operation.needs == "app":
            return self._admit_app(scheme, token)
        if scheme.lower() not in {"bearer", "token"} or token not in [*self.tokens, PERSONAL_TOKEN]:
            raise Refusal(401, "Bad credentials")
        if operation.needs not in self.permissions:
            needed = {"X-Accepted-GitHub-Permissions": operation.needs}
            raise Refusal(403, "Resource not accessible by integration", **needed)
        if (request.match_info.get("owner", "acme"), request.match_info.get("repo", "shop")) != ("acme", "shop"):
            raise Refusal(404, "Not Found")
        return None

    def _admit_app(self, scheme, token):
        try:
            app.check_jwt(scheme, token)
        except faults.Refusal as refusal:
            refuse = self.fault if isinstance(refusal, faults.Violation) else Refusal
            raise refuse(refusal.status, refusal.body["message"]) from None
        self.assertions.append(token)

    def mint(self, request, _):
        if request.match_info["installation_id"] != INSTALLATION_ID:
            raise Refusal(404, "Not Found")
        self.tokens.append(f"ghs_{secrets.token_hex(18)}")
        expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        return web.json_response({"token": self.tokens[-1], "expires_at": expires}, status=201)

    def search(self, request, _):
        terms = request.query["q"].split()
        if not {"is:issue", "is:pull-request"} & set(terms):
            raise self.fault(422, "Query must include 'is:issue' or 'is:pull-request'")
        found = [
            issue
            for issue in self.issues.values()
            if ("pull_request" in issue) == ("is:pull-request" in terms)
            and all(word in f"{issue['title']} {issue['body']}" for word in terms if ":" not in word)
        ]
        return {"total_count": len(found), "incomplete_results": False, "items": found}

    def list_issues(self, request, _):
        size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
        newest = list(reversed(self.issues.values()))
        more = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if newest[page * size :] else {}
        return web.json_response(newest[(page - 1) * size : page * size], headers=more)

    def create_issue(self, _, body):
        return web.json_response(self._add(max(self.issues) + 1, **body), status=201)

    def issue(self, request, _):
        if not (issue := self.issues.get(int(request.match_info["issue_number"]))):
            raise Refusal(404, "Not Found")
        return issue

    def change_issue(self, request, body):
        self.issue(request, None).update(body)
        return self.issue(request, None)

    def list_comments(self, *_):
        return self.comments

    def comment(self, _, body):
        self.comments.append(self._comment(body["body"]))
        return web.json_response(self.comments[-1], status=201)

    def add_labels(self, request, body):
        labels = self.issue(request, None)["labels"]
        labels += [{"name": name} for name in body["labels"] if {"name": name} not in labels]
        return labels

    def labels(self, *_):
        return [{"id": 1, "name": "bug", "description": "Something is broken", "color": "ff0000"}]

    def pulls(self, *_):
        return [{key: value for key, value in self.pull().items() if key != "merged"}]

    def pull(self, *_):
        common = {key: self.issues[43][key] for key in ("number", "title", "body", "state", "user", "html_url")}
        return common | {"draft": False, "merged": False, "head": {"sha": SHA}, "base": {"ref": "main"}}

    def files(self, *_):
        return [{"sha": SHA, "filename": "shop/cart.py", "status": "modified", "patch": "@@ -2 +2 @@"}]

    def checks(self, *_):
        run = {"id": 4, "name": "tests", "status": "completed", "conclusion": "failure", "html_url": f"{SITE}/runs/4"}
        return {"total_count": 1, "check_runs": [run]}

    def commits(self, *_):
        return [{"sha": SHA, "commit": {"message": "Add gifts", "author": {"name": "Sam", "date": WHEN}}}]

    def content(self, request, _):
        if request.headers["Accept"] == "application/vnd.github.raw+json":
            return web.Response(text=SOURCE, content_type="application/vnd.github.raw+json")
        return {"type": "file", "encoding": "base64", "content": base64.b64encode(SOURCE.encode()).decode()}

    def _add(self, number, title, body=None, labels=(), assignees=()):
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "user": {"login": "sam", "id": 5},
            "labels": [{"name": name} for name in labels],
            "assignees": [{"login": login} for login in assignees],
            "comments": 1,
            "html_url": f"{SITE}/issues/{number}",
        }
        return self.issues[number]

    def _comment(self, body):
        return {"body": body, "user": {"login": "sam"}, "created_at": WHEN, "html_url": f"{SITE}/issues/42#c"}
