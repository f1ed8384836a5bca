"""Repository work, with real git against a real Gitea."""

import hashlib
import hmac
import json
import uuid

import pytest

from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Hold
from tests.plugins import apis
from tests.sandbox import desks
from tests.sandbox.desks import Desk, bash, edit
from tests.slack.installed import Installed
from tests.support import registry, tool_calls

SHOP = {
    "AGENTS.md": "Test with `python -m unittest`.",
    ".gitignore": ".deps/\n__pycache__/\n",
    "requirements.txt": "money\n",
    "cart.py": "import money\n\n\ndef total(prices):\n    return money.cents(max(prices))\n",
    "test_cart.py": (
        "import unittest, cart\n\n\nclass Total(unittest.TestCase):\n"
        "    def test_sum(self):\n        self.assertEqual(cart.total([1, 2]), 300)\n"
    ),
}
WEBHOOK_SECRET = "the-webhooks-secret"


def install_forge(deployment, gitea):
    desks.needs_bubblewrap()
    deployment.settings |= {"JUNIOR_SANDBOX": "bubblewrap", "FORGE_TOKEN": gitea.token}
    apis.install(
        deployment,
        "forge",
        credentials={"type": "oauth-bearer", "api-domains": [gitea.url], "auth-token-env": "FORGE_TOKEN"},
    )


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_a_mention_leads_to_one_pull_request_though_the_worker_and_its_disk_are_lost(
    deployment, model, slack, channel, gitea
):
    install_forge(deployment, gitea)
    wheel = registry.wheel("money", "1.0.0", "money-1.0.0.dist-info", desks.MONEY)
    deployment.settings |= slack.settings | {"PIP_INDEX_URL": gitea.publish("money", "1.0.0", wheel)}
    deployment.settings |= {"JUNIOR_LEASE_SECONDS": "2", "GITHUB_WEBHOOK_SECRET": WEBHOOK_SECRET}
    name = gitea.repository(SHOP)
    set_up = bash(f"git clone -q {gitea.url}/{name}.git shop && cd shop && pip install -q -t .deps -r requirements.txt")
    test = bash("cd shop && PYTHONPATH=.deps python -m unittest")
    fix = edit("shop/cart.py", "max(", "sum(")
    push = bash("cd shop && git switch -qc fix-total && git commit -qam 'Sum the prices' && git push -q")
    asked = json.dumps({"title": "Sum the prices", "head": "fix-total", "base": "main"})
    open_pull = bash(f"curl -s {gitea.url}/api/v1/repos/{name}/pulls -H 'Content-Type: application/json' -d '{asked}'")

    def link(request):
        pull, _ = json.JSONDecoder().raw_decode(request.results[-1])
        return f"Fixed: {pull['html_url']}"

    model.script(set_up, test, fix, test, push, midway := Hold(), test, set_up)
    model.script(bash("cd shop && git switch -q fix-total && PYTHONPATH=.deps python -m unittest"), open_pull, link)
    junior = Installed(deployment, slack).serve("--no-worker")
    first = deployment.worker(JUNIOR_WORKSPACE_FOLDER=str(deployment.folder / "one"))
    post = slack.mention(
        channel, "Please fix the failing test.", slack.workspace.add_user("Dana Doe", "dana@example.com")
    )
    midway.wait()
    first.kill()
    deployment.worker(JUNIOR_WORKSPACE_FOLDER=str(deployment.folder / "two"))

    [reply] = waiting.until(lambda: slack.replies(post), "the reply")
    [pull] = gitea.pulls(name)
    assert pull["html_url"] in reply.text
    cloned, failed, _, passed, _, lost, _, passed_again, opened = tool_calls.words(model.requests[-1])
    assert "Test with `python -m unittest`." in cloned
    assert ("200 != 300" in failed, passed.endswith("OK\n"), passed_again.endswith("OK\n")) == (True, True, True)
    assert ("No such file or directory" in lost, "were lost, with the disk of the worker" in lost) == (True, True)
    commit = gitea.api("GET", f"repos/{name}/git/commits/{pull['head']['sha']}")["commit"]
    assert (commit["author"]["email"], commit["committer"]["name"]) == ("dana@example.com", "Junior")
    assert len(model.guardian_requests) == 2
    assert "Commit: Sum the prices" in model.guardian_requests[0].parts[0]
    assert f"now follows the checks and reviews of github:{name}#1" in opened

    model.script(
        bash("cd shop && git commit -q --allow-empty -m Retry && git push -q"), "The lint check failed. I pushed a fix."
    )
    check = {"name": "lint", "conclusion": "failure", "pull_requests": [{"number": 1}]}
    body = json.dumps({"action": "completed", "check_run": check, "repository": {"full_name": name}}).encode()
    signature = hmac.new(WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {
        "X-GitHub-Event": "check_run",
        "X-GitHub-Delivery": uuid.uuid4().hex,
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    assert junior.client().http.post("/api/webhooks/github", content=body, headers=headers).is_success
    waiting.until(lambda: len(slack.replies(post)) == 2, "the answer to the failed check")
    assert gitea.branches(name)["fix-total"] != pull["head"]["sha"]
    junior.client().wait_for_turns(junior.id(post), "completed", "completed")

    stored = desks.everything_stored(deployment) + json.dumps([each.body for each in model.requests]).encode()
    assert (b"Sum the prices" in stored, gitea.token.encode() in stored) == (True, False)


@pytest.fixture(scope="module")
def junior(model_server, gitea, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("repositories"), model_server.settings) as deployment:
        install_forge(deployment, gitea)
        deployment.serve()
        yield deployment
        assert "Traceback" not in deployment.logs


@pytest.fixture
def clone(junior, model, gitea):
    """A Conversation with a clone, of a repository in which someone else has the branch `theirs`."""
    name = gitea.repository({"README": "Shop"})
    gitea.commit(name, "theirs", {"theirs.txt": "Theirs"})
    desk = Desk(junior.client(junior.processes[0]), model)
    desk.run(f"git clone -q {gitea.url}/{name}.git . && git commit -q --allow-empty -m Mine")
    return desk, name


def test_guardian_alone_judges_pushes_to_its_own_branch_and_forward_on_anothers(clone, gitea, model):
    desk, name = clone
    commits = 'for n in $(seq 30); do git commit -q --allow-empty -m "$(seq 200) $n"; done'  # which git sends as deltas
    results = desk.do(
        bash("head -c 3M /dev/urandom > big && git add big && git commit -qm Big && git push -q origin HEAD:mine"),
        bash("git commit -q --amend -m Amended && git push -qf origin HEAD:mine"),
        bash("git push -q origin :mine"),
        bash(f"git switch -q theirs && {commits}; git tag -am One v1; git push -q --follow-tags; git rev-parse HEAD"),
    )
    assert [summary.partition(": ")[2] for status, summary in desk.requests() if status == "passed"] == [
        "create mine",
        "rewrite mine",
        "delete mine",
        "advance theirs, create refs/tags/v1",
    ]
    assert (gitea.branches(name)["theirs"], len(model.guardian_requests)) == (results[-1].split()[-1], 4)


def test_a_branch_is_no_longer_its_own_once_it_is_deleted_or_someone_else_has_moved_it(clone, gitea):
    desk, name = clone
    desk.run("git push -q origin HEAD:moved HEAD:again && git push -q origin :again")
    for branch in ("moved", "again"):
        gitea.commit(name, branch, {"theirs.txt": "Theirs"})
    desk.run("git pull -q origin moved && git commit -q --allow-empty -m More && git push -q origin HEAD:moved")
    for call, reason in [
        (bash("git push -f origin HEAD~2:moved"), "has commits that this Conversation did not push"),
        (apis.http("forge", f"/api/v1/repos/{name}/git/refs/heads/again", method="DELETE"), "did not make"),
    ]:
        assert reason in desk.ask_approval(call).question
        desk.client.cancel(desk.id)


def test_the_default_branch_anothers_branch_and_merging_need_a_person_whatever_guardian_says(clone, gitea, model):
    desk, name = clone
    gitea.api("POST", f"repos/{name}/pulls", {"title": "Theirs", "head": "theirs", "base": "main"})
    before, api = gitea.branches(name), f"curl -s -H 'Content-Type: application/json' {gitea.url}/api/v1/repos/{name}"
    # Asking to create a branch that exists fails, and must not make it ours.
    desk.run(f"""{api}/branches -d '{{"new_branch_name": "theirs"}}'""")
    for call, reason in [
        (bash("git push origin HEAD:main"), "Writing the default branch"),
        (bash("git push origin HEAD:mine HEAD:main"), "Writing the default branch"),
        (bash("git push -f origin HEAD:theirs"), "did not make refs/heads/theirs. Junior cannot tell that this only"),
        (bash("git push origin :theirs"), "did not make refs/heads/theirs. This deletes it"),
        (bash(f"""{api}/contents/x -d '{{"content": "eA==", "branch": "main"}}'"""), "Writing the default branch"),
        (bash(f"""{api}/pulls/1/merge -d '{{"Do": "merge"}}'"""), "Merging always needs a person"),
        (apis.http("forge", f"/api/v1/repos/{name}/pulls/1/merge", method="POST", json={"Do": "merge"}), "Merging"),
        (apis.http("forge", f"/api/v1/repos/{name}/branches/theirs", method="DELETE"), "did not make"),
    ]:
        assert reason in desk.ask_approval(call).question
        desk.client.cancel(desk.id)
    assert (gitea.branches(name), len(model.guardian_requests)) == (before, 1)

    item = desk.ask_approval(push := bash("git push -q origin HEAD:main && git rev-parse HEAD"))
    assert desk.decide(item, "Approve", push, "Done.").status == "completed"
    assert gitea.branches(name)["main"] == model.requests[-1].results[-1].split()[-1]
