"""The fake GitHub's GraphQL API. A node is a dict, whose fields with arguments are functions."""
# ruff: noqa: N802, N803

import functools
import shlex
from pathlib import Path

import graphql

from tests.plugins.rest_api import Refusal
from tests.support.github_repository import LOGIN, OWNER

# GitHub lets `state` be an IssueState in one fragment and a PullRequestState in the next, and gh relies on that.
RULES = [rule for rule in graphql.specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule]
USER = {"__typename": "User", "id": "U:1", "databaseId": 1, "login": LOGIN, "name": "Pat"}
ORGANIZATION = {"__typename": "Organization", "id": "O:1", "login": OWNER}


@functools.cache
def _schema():
    return graphql.build_schema(Path(__file__).with_name("github_schema.graphql").read_text())


def answer(repositories, body, violations):
    """The response to a request's JSON. As on GitHub, an invalid document has errors and no data."""
    try:
        document = graphql.parse(body.get("query") or "")
        errors = graphql.validate(_schema(), document, RULES)
    except graphql.GraphQLSyntaxError as error:
        errors = [error]
    if errors:
        violations += [error.message for error in errors]
        return {"errors": [error.formatted for error in errors]}
    variables, operation = body.get("variables"), body.get("operationName")
    result = graphql.execute_sync(
        _schema(), document, Root(repositories), variable_values=variables, operation_name=operation
    )
    response = result.formatted
    for error, formatted in zip(result.errors or [], response.get("errors", []), strict=True):
        if isinstance(refusal := error.original_error, Refusal):
            formatted.update(message=refusal.message, type="NOT_FOUND" if refusal.status == 404 else "UNPROCESSABLE")
        else:
            violations.append(error.message)
    return response


class Root:
    """The fields of Query and Mutation, under GitHub's names."""

    viewer = USER

    def __init__(self, repositories):
        self._repositories = repositories

    def node(self, _, id):
        return _repository(self._find(id, "R")[0]) if id.startswith("R:") else _item(*self._find(id, "I", "PR"))

    def repository(self, _, owner, name):
        if not (found := self._repositories.get(f"{owner}/{name}".lower())):
            raise Refusal(404, f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return _repository(found)

    def search(self, info, query, type, **page):
        terms = [term for term in shlex.split(query.replace("(", " ").replace(")", " ")) if term != "AND"]
        found = [
            _item(repository, item)
            for repository in self._repositories.values()
            for item in reversed(repository.issues + repository.pulls)
            if all(_matches(repository, item, term) for term in terms)
        ]
        return _connection(found)(info, **page) | {"issueCount": len(found)}

    def addComment(self, _, input):
        repository, item = self._find(input["subjectId"], "I", "PR")
        repository.comment(item, input["body"])
        return {"commentEdge": {"node": _comments(item)[-1]}}

    def addLabelsToLabelable(self, _, input):
        repository, item = self._find(input["labelableId"], "I", "PR")
        repository.label(item, item["labels"] + _label_names(repository, input.get("labelIds") or []))
        return {}

    def removeLabelsFromLabelable(self, _, input):
        repository, item = self._find(input["labelableId"], "I", "PR")
        removed = _label_names(repository, input["labelIds"])
        repository.label(item, [name for name in item["labels"] if name not in removed])
        return {}

    def createIssue(self, _, input):
        repository = self._find(input["repositoryId"], "R")[0]
        if any(input.get(key) for key in ("assigneeIds", "projectIds", "milestoneId")):
            raise ValueError("The fake has no assignees, projects or milestones")
        labels = _label_names(repository, input.get("labelIds") or [])
        return {"issue": _item(repository, repository.open_issue(input["title"], input.get("body"), labels))}

    def updateIssue(self, _, input):
        return {"issue": _update(*self._find(input["id"], "I"), input)}

    def closeIssue(self, _, input):
        repository, issue = self._find(input["issueId"], "I")
        repository.set_state(issue, "closed", (input.get("stateReason") or "").lower())
        return {"issue": _item(repository, issue)}

    def reopenIssue(self, _, input):
        repository, issue = self._find(input["issueId"], "I")
        repository.set_state(issue, "open")
        return {"issue": _item(repository, issue)}

    def createPullRequest(self, _, input):
        repository = self._find(input["repositoryId"], "R")[0]
        given = [input.get(key) for key in ("title", "headRefName", "baseRefName", "body", "draft")]
        return {"pullRequest": _item(repository, repository.open_pull(*given))}

    def updatePullRequest(self, _, input):
        return {"pullRequest": _update(*self._find(input["pullRequestId"], "PR"), input)}

    def markPullRequestReadyForReview(self, _, input):
        repository, pull = self._find(input["pullRequestId"], "PR")
        pull["draft"] = False
        return {"pullRequest": _item(repository, pull)}

    def closePullRequest(self, _, input):
        repository, pull = self._find(input["pullRequestId"], "PR")
        repository.set_state(pull, "closed")
        return {"pullRequest": _item(repository, pull)}

    def mergePullRequest(self, _, input):
        repository, pull = self._find(input["pullRequestId"], "PR")
        repository.merge(pull, input["mergeMethod"].lower(), input.get("expectedHeadOid"))
        return {"pullRequest": _item(repository, pull)}

    def _find(self, id, *kinds):
        """The repository that a node's id names, and its issue or pull request, if any."""
        for repository in self._repositories.values():
            for item in [None, *repository.issues, *repository.pulls]:
                if _id(repository, item) == id and id.partition(":")[0] in kinds:
                    return repository, item
        raise _unresolved(id)


def _unresolved(id):
    return Refusal(404, f"Could not resolve to a node with the global id of '{id}'")


def _id(repository, item=None):
    return f"{'PR' if 'head' in item else 'I'}:{repository.name}:{item['number']}" if item else f"R:{repository.name}"


def _state(item):
    return "MERGED" if item.get("merged") else item["state"].upper()


def _update(repository, item, changes):
    item.update({key: changes[key] for key in ("title", "body") if changes.get(key) is not None})
    if changes.get("labelIds") is not None:
        repository.label(item, _label_names(repository, changes["labelIds"]))
    return _item(repository, item)


def _matches(repository, item, term):
    match term.lower().split(":", 1):
        case [word]:
            return word in f"{item['title']} {item['body']}".lower()
        case ["repo", name]:
            return name == repository.name
        case ["label", name]:
            return name in item["labels"]
        case ["author", login]:
            return login in {LOGIN, "@me"}
        case ["head" | "base" as role, branch]:
            return item.get(role) == branch
        case ["is" | "type" | "state", word]:
            return word in {"pr" if "head" in item else "issue", item["state"], _state(item).lower()}
        case ["in" | "sort", _]:
            return True
    raise ValueError(f"The fake cannot search for {term}")


def _connection(nodes):
    def page(info, first=None, last=None, after=None):
        start, size = int(after or 0), first or last

        def bounded(_):
            if not size or not 1 <= size <= 100:
                raise ValueError(f"The `{info.field_name}` connection needs a `first` or `last` from 1 to 100")
            return nodes[start:][-last:] if last else nodes[start : start + first]

        end = start + (first or len(nodes))
        more = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": bounded, "pageInfo": more, "totalCount": len(nodes)}

    return page


def _labels(repository, names):
    return [{"id": f"LA:{repository.name}:{name}", "name": name, "color": "ededed"} for name in names]


def _label_names(repository, ids):
    names = {label["id"]: label["name"] for label in _labels(repository, repository.labels)}
    if unknown := set(ids) - set(names):
        raise _unresolved(min(unknown))
    return [names[each] for each in ids]


def _repository(repository):
    def numbered(items, kind):
        def find(_, number):
            if (item := repository.numbered(number)) not in items:
                raise Refusal(404, f"Could not resolve to {kind} with the number of {number}.")
            return _item(repository, item)

        return find

    def listed(items):
        def select(info, states=None, orderBy=None, filterBy=None, baseRefName=None, headRefName=None, **page):
            people = filterBy or {}
            nobody = people.get("assignee") or people.get("mentioned") or people.get("createdBy") not in {None, LOGIN}
            found = [
                _item(repository, item)
                for item in (reversed(items) if orderBy and orderBy["direction"] == "DESC" else items)
                if not nobody
                and (not states or _state(item) in states)
                and baseRefName in {None, item.get("base")}
                and headRefName in {None, item.get("head")}
            ]
            return _connection(found)(info, **page)

        return select

    def labels(info, query=None, orderBy=None, **page):
        names = [name for name in repository.labels if (query or "") in name]
        return _connection(_labels(repository, names))(info, **page)

    allowed = ("isPrivate", "hasIssuesEnabled", "mergeCommitAllowed", "rebaseMergeAllowed", "squashMergeAllowed")
    return dict.fromkeys(allowed, True) | {
        "__typename": "Repository",
        "id": _id(repository),
        "name": repository.name.partition("/")[2],
        "nameWithOwner": repository.name,
        "owner": ORGANIZATION,
        "url": repository.url,
        "sshUrl": f"git@github.com:{repository.name}.git",
        "defaultBranchRef": {"name": "main"},
        "hasWikiEnabled": False,
        "viewerPermission": "WRITE",
        "labels": labels,
        "issue": numbered(repository.issues, "an Issue"),
        "pullRequest": numbered(repository.pulls, "a PullRequest"),
        "issueOrPullRequest": numbered(repository.issues + repository.pulls, "an issue or pull request"),
        "issues": listed(repository.issues),
        "pullRequests": listed(repository.pulls),
    }


def _comments(item):
    common = {"author": USER, "authorAssociation": "MEMBER", "createdAt": item["created_at"], "reactionGroups": []}
    flags = {"includesCreatedEdit": False, "isMinimized": False, "viewerDidAuthor": True}
    return [
        common | flags | {"id": f"IC:{number}", "url": f"{item['html_url']}#issuecomment-{number}", "body": body}
        for number, body in enumerate(item["comments"], 1)
    ]


def _item(repository, item):
    return (_pull_fields(repository, item) if "head" in item else _issue_fields(item)) | {
        **{key: item[key] for key in ("number", "title", "body")},
        **dict.fromkeys(("assignees", "assignedActors", "projectItems"), _connection([])),
        "id": _id(repository, item),
        "url": item["html_url"],
        "author": USER,
        "repository": _repository(repository),
        "state": _state(item),
        "closed": item["state"] == "closed",
        "createdAt": item["created_at"],
        "updatedAt": item["closed_at"] or item["created_at"],
        "closedAt": item["closed_at"],
        "comments": _connection(_comments(item)),
        "labels": _connection(_labels(repository, item["labels"])),
        "reactionGroups": [],
    }


def _issue_fields(issue):
    return {
        **dict.fromkeys(("subIssues", "blockedBy", "blocking", "closedByPullRequestsReferences"), _connection([])),
        "__typename": "Issue",
        "stateReason": issue["state_reason"] and issue["state_reason"].upper(),
        "isPinned": False,
        "subIssuesSummary": {"total": 0, "completed": 0, "percentCompleted": 0},
    }


def _pull_fields(repository, pull):
    """Those that run git are functions, so that only a query that names them pays for it."""

    def commits(info, **page):
        return _connection([{"commit": {"oid": sha}} for sha in repository.commits(pull)])(info, **page)

    return {
        **dict.fromkeys(("isCrossRepository", "maintainerCanModify", "isInMergeQueue", "isMergeQueueEnabled"), False),
        **dict.fromkeys(("reviews", "reviewRequests"), _connection([])),
        "__typename": "PullRequest",
        "baseRefName": pull["base"],
        "headRefName": pull["head"],
        "headRefOid": lambda _: repository.head_sha(pull),
        "headRepository": _repository(repository),
        "headRepositoryOwner": ORGANIZATION,
        "isDraft": pull["draft"],
        "additions": lambda _: sum(added for added, _ in repository.changed_lines(pull)),
        "deletions": lambda _: sum(deleted for _, deleted in repository.changed_lines(pull)),
        "changedFiles": lambda _: len(repository.changed_lines(pull)),
        "commits": commits,
        "mergeable": lambda _: "MERGEABLE" if repository.merged_tree(pull) else "CONFLICTING",
        "mergeStateStatus": lambda _: "CLEAN" if repository.merged_tree(pull) else "DIRTY",
        "merged": pull["merged"],
        "mergedAt": pull["closed_at"] if pull["merged"] else None,
        "mergeCommit": {"oid": pull["merge_commit_sha"]} if pull["merged"] else None,
    }
