"""Reads what a write to the REST API of GitHub, Gitea or GitLab does to branches."""

import dataclasses
import json
import re

import httpx2

from junior.plugins.writes import write
from junior.plugins.writes.write import DEFAULT_BRANCH, MERGES, UNREADABLE, RefChange, Write
from junior.text.outside_json import Maybe, Payload, nested

_MERGE = re.compile(
    r"/(pulls?|merge_requests|pull-?requests)/[^/]+/(merge|update|rebase)|/merge_trains/", re.IGNORECASE
)
_GITLAB_BRANCHES = re.compile(r"/projects/.+/repository/", re.IGNORECASE)
_REPOSITORY = re.compile(r"(.*?/(?:repos/([^/]+/[^/]+)|repositories/([^/]+)))(?:/(.*))?", re.IGNORECASE | re.DOTALL)
_PULL_REQUEST = re.compile(r"/([\w.-]+/[\w.-]+)/pulls?/([0-9]{1,12})$", re.ASCII)


class _Answer(Payload):
    default_branch: Maybe[str] = None
    html_url: Maybe[str] = None
    created_url: Maybe[str] = nested("data", "createPullRequest", "pullRequest", "url")


def refine(plain: Write, request: httpx2.Request, path: str, method: str | None, body: bytes) -> Write:
    """Add what the write does to a repository. `method` is None if a header or the query may override it."""
    if _MERGE.search(path):
        return dataclasses.replace(plain, risk=MERGES)
    if not (found := _REPOSITORY.fullmatch(path)):
        return dataclasses.replace(plain, risk=UNREADABLE) if _GITLAB_BRANCHES.search(path) else plain
    area, _, rest = (found[4] or "").partition("/")
    if area.lower() in ("merges", "merge-upstream"):
        return dataclasses.replace(plain, risk=MERGES)
    try:
        changes = _changes(method, area.lower(), rest, request, body)
        description_url = request.url.copy_with(path=found[1], query=None)
    except (ValueError, RecursionError, httpx2.InvalidURL):
        return dataclasses.replace(plain, risk=UNREADABLE)
    if changes is None:
        return dataclasses.replace(plain, risk=DEFAULT_BRANCH)
    repository = write.repository(request.url, found[2] or found[3], description_url)
    opens = (area.lower(), rest) == ("pulls", "")
    return dataclasses.replace(plain, repository=repository, changes=changes, opens_pull_request=opens)


def default_ref(description: bytes) -> str | None:
    branch = _parse(description).default_branch
    return f"refs/heads/{branch}" if branch else None


def pull_request(answer: bytes) -> str | None:
    """The resource of the pull request that an answer says was opened."""
    opened = _parse(answer)
    found = _PULL_REQUEST.search(opened.html_url or opened.created_url or "")
    return f"github:{found[1]}#{found[2]}" if found else None


def _changes(
    method: str | None, area: str, rest: str, request: httpx2.Request, body: bytes
) -> tuple[RefChange, ...] | None:
    """The refs that change. None if that is the default branch. Raises `ValueError`."""

    def given(key: str) -> object:
        """Servers differ on a key that is repeated or in another case, and some read the query or a form too."""
        pairs = json.loads(body, object_pairs_hook=tuple) if body.strip() else ()
        is_json = "json" in request.headers.get("content-type", "json") or b"&" not in body
        if not isinstance(pairs, tuple) or request.url.query or not is_json:
            raise ValueError
        match [pair for pair in pairs if pair[0].casefold() == key]:
            case []:
                return None
            case [(name, value)] if name == key:
                return value
        raise ValueError

    def branch(name: object) -> str:
        if not isinstance(name, str) or not name or name != name.strip():
            raise ValueError
        return name if name.startswith("refs/") else f"refs/heads/{name}"

    kind, _, ref = rest.partition("/")
    match method, area:
        case "PATCH" | "POST", "":
            return None if given("default_branch") else ()
        case _, "":
            return None  # it deletes the repository
        case _, "contents" | "diffpatch":
            if new := given("new_branch"):
                if "/api/v1/repos/" not in request.url.path.partition("/repos/")[0] + "/repos/":
                    raise ValueError  # only Gitea has that key, and GitHub would write the default branch
                if given("force_push"):
                    return (RefChange("rewrite", branch(new)),)
                # Gitea makes the branch, unless `branch` names it too.
                return (RefChange("advance" if given("branch") == new else "create", branch(new)),)
            return (RefChange("advance", branch(name)),) if (name := given("branch")) else None
        case "POST", "git" if rest.lower() == "refs":
            return (RefChange("create", branch(given("ref"))),)
        case "PATCH" | "POST", "git" if kind.lower() == "refs":
            is_forward = ref.startswith("heads/") and not given("force")
            return (RefChange("advance" if is_forward else "rewrite", f"refs/{ref.removeprefix('refs/')}"),)
        case _, "git" if kind.lower() == "refs":
            return (RefChange("delete", f"refs/{ref.removeprefix('refs/')}"),)
        case "POST", "branches" if not rest:
            return (RefChange("create", branch(given("new_branch_name"))),)
        case _, "branches":  # whether it deletes, renames or moves the branch, or lifts its protection
            return (RefChange("rewrite", branch(rest)),)
        case _:
            return ()


def _parse(body: bytes) -> _Answer:
    try:
        return _Answer.model_validate_json(body)
    except ValueError:
        return _Answer()
