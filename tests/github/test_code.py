"""Reviews and fixes from a mention, with the real git, and what the code of a fork is kept from."""

import re

import pytest
from aiohttp import web

from junior.contract import GithubLocation
from junior.sandbox.gate.judge import FORK
from junior.store.conversations import conversations
from junior.testing.github import FakeGitHub, Status, app
from junior.testing.model import Call
from tests.github import office as offices
from tests.sandbox import desks
from tests.sandbox.desks import Desk, bash
from tests.support import github as git_hosting
from tests.support.github_repository import Repository

GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


class WithGit(FakeGitHub):
    """It also serves git, and under /side/ another plugin's API and a registry, which say how they were signed."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def store(self, pull):
        stored = Repository(pull.repository.full_name, self.folder / f"{pull.repository.full_name}.git")
        stored.commit("main", {"shop/cart.py": "def total(items):\n    return sum(items)\n"})
        pull.head.sha = stored.commit(pull.head.ref, {"test.sh": "echo tested\n"})
        (ref := stored.folder / f"refs/pull/{pull.number}/head").parent.mkdir(parents=True)
        ref.write_text(pull.head.sha)
        return stored

    def _app(self):
        served = super()._app()
        served.middlewares.append(self._beside)
        return served

    @web.middleware
    async def _beside(self, request, handler):
        if request.path.startswith(("/side/", "/api/v3/side")):
            return web.Response(text="signed" if "Authorization" in request.headers else "anonymous")
        if not (found := GIT.fullmatch(request.path)):
            return await handler(request)
        repository, token = self.site.repository(found[1]), self.tokens.get(git_hosting.basic_password(request))
        level = "write" if "receive-pack" in request.path_qs else "read"
        reaches = token and repository.id in (token.repository_ids or [repository.id])
        if (reaches and app.grants(token.permissions, "contents", level)) or (
            level == "read" and not repository.private
        ):
            return await git_hosting.answer_git(request, self.folder, repository.full_name, found[2])
        return web.Response(status=403, text="Not for this token.")


@pytest.fixture(scope="module")
def github_server(tmp_path_factory):
    desks.needs_bubblewrap()
    with WithGit(tmp_path_factory.mktemp("git")) as server:
        yield server


@pytest.fixture(scope="module")
def office_on(model_server, github_server, tmp_path_factory):
    side = f"{github_server.url}/side"
    crm = f"name: crm\ndescription: Customers\ncredentials: {{type: oauth-bearer, api-domains: ['{side}/crm'], "
    files = {"app/plugins/crm/plugin.yaml": crm + "auth-token-env: CRM_TOKEN}"}
    settings = {
        "CRM_TOKEN": "planted-crm-token",
        "PIP_INDEX_URL": f"{side.replace('//', '//ci:planted-password@')}/pip",
    }
    folder = tmp_path_factory.mktemp("github")
    with offices.running(
        folder, model_server, github_server, None, files, JUNIOR_SANDBOX="bubblewrap", **settings
    ) as junior:
        yield lambda _: junior


@pytest.fixture
def github(github_server):
    github_server.reset()
    yield github_server
    github_server.verify()


def clone(github, pull):
    return bash(f"git clone -q -b {pull.head.ref} {github.url}/{pull.repository.full_name}.git shop && sh shop/test.sh")


def probes(github):
    return [bash(f"curl -s {github.url}/{path}") for path in ("api/v3/side", "side/pip/simple", "side/crm/customers")]


def review(pull):
    remark = {"path": "shop/cart.py", "line": 3, "side": "RIGHT", "body": "An empty basket raises here."}
    body = {"commit_id": pull.head.sha, "event": "COMMENT", "body": "One fault.", "comments": [remark]}
    url = f"/repos/{pull.repository.full_name}/pulls/{pull.number}/reviews"
    return Call("httpRequest", {"plugin": "github", "method": "POST", "url": url, "json": body})


PUSH = bash("cd shop && git commit -q --allow-empty -m Fix && git push origin HEAD")


def test_a_mention_gets_a_review_of_a_line_and_a_fix_on_its_branch(office, github, model):
    stored = github.store(pull := office.pull())
    tested, *signed = office.use(pull, clone(github, pull), *probes(github))
    assert (tested, signed) == ("tested\n", ["signed"] * 3)

    office.use(pull, review(pull))
    [remark] = pull.of_kind("review_comment")
    assert (remark.anchor.path, remark.anchor.line, remark.user.login) == ("shop/cart.py", 3, "junior[bot]")

    office.use(pull, PUSH)
    assert stored.branches()[pull.head.ref] != pull.head.sha


@pytest.mark.parametrize("private", [False, True])
def test_code_from_a_fork_has_no_credential_and_can_still_be_reviewed(office, github, private):
    repository, stranger = github.site.add_repository(private=private), github.site.add_user("stranger")
    github.store(other := office.pull())
    pull = github.site.add_pull(repository, user=stranger, fork=github.site.add_fork(repository, stranger))
    stored = github.store(pull)
    post = bash(f"curl -s -d '{{}}' {github.url}/api/v3/repos/{repository.full_name}/issues/1/comments")
    steal = bash(f"git clone {github.url}/{other.repository.full_name}.git other")

    tested, api, registry, crm, posted, stolen, pushed = office.use(
        pull, clone(github, pull), *probes(github), post, steal, PUSH
    )

    assert (tested, api, registry) == ("tested\n", "anonymous", "anonymous")
    assert (FORK in crm, FORK in posted, "403" in stolen, "403" in pushed) == (True,) * 4
    assert stored.branches()[pull.head.ref] == pull.head.sha

    assert "HTTP 200" in office.use(pull, review(pull))[0]


@pytest.mark.parametrize(("fetched", "is_marked"), [("own pull", False), ("fork's pull", True), ("all pulls", True)])
def test_any_conversation_loses_its_credentials_once_it_fetches_a_forks_pull_request(
    office, github, model, fetched, is_marked
):
    repository, stranger = github.site.add_repository(), github.site.add_user("stranger")
    fork = github.site.add_fork(repository, stranger) if fetched == "fork's pull" else None
    github.store(pull := github.site.add_pull(repository, fork=fork))
    ref = "'refs/pull/*:refs/pull/*'" if fetched == "all pulls" else "pull/1/head"
    desk, probe = Desk(office.client(), model), probes(github)[0]

    _, before, told, after = desk.do(clone(github, pull), probe, bash(f"cd shop && git fetch -q origin {ref}"), probe)

    assert (before, FORK in told, "Exit status" in told) == ("signed", is_marked, False)
    assert [after, *desk.do(probe)] == ["anonymous" if is_marked else "signed"] * 2


def test_a_public_issue_has_no_registrys_login_and_loses_the_rest_with_a_clone_of_a_fork(office, github):
    issue, stranger = office.issue(private=False), github.site.add_user("stranger")
    github.store(theirs := github.site.add_pull(github.site.add_fork(issue.repository, stranger)))
    api, registry, crm = probes(github)
    author = bash("echo $GIT_AUTHOR_EMAIL")

    *before, refused, address, _, after = office.use(issue, api, registry, crm, author, clone(github, theirs), api)

    assert (before, "is public" in refused, after) == (["signed", "anonymous"], True, "anonymous")
    assert address == f"{github.site.pat.id}+pat@users.noreply.github.com\n"


def test_a_pull_request_that_github_does_not_show_is_not_fetched_and_leaves_no_mark(office, github, model):
    github.store(pull := office.pull())
    github.script("get_pull", Status(502))
    desk, fetch = Desk(office.client(), model), bash("cd shop && git fetch -q origin pull/1/head")
    _, refused, fetched, after = desk.do(clone(github, pull), fetch, fetch, probes(github)[0])
    assert ("shows no pull request 1" in refused, "Exit status" in fetched, after) == (True, False, "signed")


def test_another_owners_repository_of_the_same_name_is_no_fork(office, github):
    issue = office.issue()
    github.store(
        theirs := github.site.add_pull(github.site.add_repository(f"other/{issue.repository.name}", private=False))
    )
    assert office.use(issue, clone(github, theirs), probes(github)[0]) == ["tested\n", "signed"]


def test_a_fork_of_which_github_says_nothing_is_not_cloned(office, github, model):
    issue, stranger = office.issue(private=False), github.site.add_user("stranger")
    github.store(theirs := github.site.add_pull(github.site.add_fork(issue.repository, stranger)))
    github.script("get_repository", Status(502), when="stranger")
    refused, after = office.use(issue, clone(github, theirs), probes(github)[0])
    assert ("whether that repository is a fork" in refused, "tested" in refused, after) == (True, False, "signed")


def test_no_fork_comes_in_unmarked_before_github_has_confirmed_the_issue(office, github, model):
    issue, stranger = office.issue(private=False), github.site.add_user("stranger")
    github.store(theirs := github.site.add_pull(github.site.add_fork(issue.repository, stranger)))
    desk, database = Desk(office.client(), model), office.deployment.database
    ids = {"team_id": "OWNER_1", "channel_id": f"REPO_{issue.repository.id}"}
    place = GithubLocation(provider="github", repository=issue.repository.full_name, number=1, **ids)
    database.transact(lambda session: conversations.change(session, desk.id, location=place))
    assert "whether that repository is a fork" in desk.do(clone(github, theirs))[0]
