"""The real gh, with getsentry/junior's own plugin and skill as they are published, against a fake of GitHub."""

import json
import shutil
from pathlib import Path

import pytest

from junior.testing.model import Call
from junior.testing.needs import needs
from tests.plugins import apis
from tests.sandbox import desks
from tests.sandbox.desks import Desk, bash, write
from tests.support.github import GitHub
from tests.support.team import Junior

THEIRS = Path(__file__).parents[3] / "shared/data/junior-plugins/github"


@pytest.fixture
def github(sqlite_deployment):
    desks.needs_bubblewrap()
    needs(shutil.which("gh"), "gh: see .ci/run")
    with GitHub() as server:
        sqlite_deployment.settings |= server.settings | {"JUNIOR_SANDBOX": "bubblewrap"}
        yield server
        server.verify()
        assert server.refused == []
    stored = desks.everything_stored(sqlite_deployment)
    assert [token for token in server.installation_tokens if token.encode() in stored] == []


def test_the_published_skill_files_and_closes_an_issue_in_the_channels_repository(
    sqlite_deployment, github, model, slack, channel
):
    needs(THEIRS.exists(), f"the plugins of github.com/getsentry/junior, in {THEIRS.parent}")
    shutil.copytree(THEIRS, sqlite_deployment.folder / "app/plugins/github")
    name, junior = github.repository({"README": "Shop"}), Junior(sqlite_deployment, model, slack).serve()
    get = bash("jr-rpc config get github.repo")
    unset, _, unknown = junior.use(
        channel, get, bash(f"jr-rpc config set github.repo {name}"), bash("jr-rpc config get é")
    )
    assert (json.loads(unset)["value"], "They have: github.repo.\n[Exit status 2]" in unknown) == (None, True)

    skill, repository, _, created, _, _, _, listed, token = junior.use(
        channel,
        Call("loadSkill", {"name": "github-issues"}),
        get,
        write("/tmp/body.md", "Totals are wrong.\n\nAction taken on behalf of Pat."),
        bash(f"gh issue create --repo {name} --title 'Cart total is wrong' --body-file /tmp/body.md"),
        bash(f"gh issue comment 1 --repo {name} --body 'Seen again.'"),
        bash(f"gh issue edit 1 --repo {name} --add-label bug"),
        bash(f"gh issue close 1 --repo {name}"),
        bash(f"gh issue list --repo {name} --state closed --json title,state,labels"),
        bash("gh auth token"),
    )
    assert skill.startswith(f"This channel's usual repo for github is '{name}': give it with --repo.")
    assert json.loads(repository.splitlines()[0])["value"] == name
    assert f"https://github.com/{name}/issues/1" in created
    [issue] = json.loads(listed)
    assert (issue["title"], issue["state"], issue["labels"][0]["name"]) == ("Cart total is wrong", "CLOSED", "bug")
    assert token == "ghp_host_managed_credential\n"
    assert len(model.guardian_requests) == 5, "one for the setting and one for each mutation, and none for a query"
    assert len(github.installation_tokens) == 1
    assert json.loads(junior.use(slack.workspace.add_channel(), get)[0])["value"] is None


def test_the_shipped_plugin_clones_pushes_and_opens_a_pull_request_but_does_not_merge(sqlite_deployment, github, model):
    shutil.copytree(apis.SHIPPED / "github", sqlite_deployment.folder / "app/plugins/github")
    name = github.repository({"README": "Shop"}, "shop")
    desk = Desk(sqlite_deployment.client(sqlite_deployment.serve()), model)
    desk.run(f"gh repo clone {name} && cd shop && git switch -c fix && git commit --allow-empty -m Fix")
    github.installation_tokens.clear()  # it has expired
    _, opened, site = desk.do(
        bash("cd shop && git push origin fix"),
        bash(f"gh pr create --repo {name} --head fix --title Fix --body Fixed."),
        bash("curl -s https://github.com/settings/tokens"),
    )
    assert (len(github.pulls(name)), "is not allowed" in site) == (1, True)
    assert f"will hear nothing of github:{name}#1 until an operator sets GITHUB_WEBHOOK_SECRET" in opened
    assert [each["resource"] for each in desk.client.http.get(f"{desk.url}/watches").json()["items"]] == [
        f"github:{name}#1"
    ]

    before = github.branches(name)
    item = desk.ask_approval(merge := bash(f"gh pr merge 1 --repo {name} --squash"))
    assert (item.title, github.branches(name)) == ("GraphQL mutation mergePullRequest?", before)
    assert desk.decide(item, "Approve", merge, "Done.").status == "completed"
    assert github.branches(name)["main"] != before["main"]


def test_a_pull_request_is_not_watched_for_someone_who_may_make_no_watch(sqlite_deployment, github, model):
    shutil.copytree(apis.SHIPPED / "github", sqlite_deployment.folder / "app/plugins/github")
    sqlite_deployment.write("app/policy.yaml", "tools: {createWatch: {people: [sam@example.com]}}")
    name = github.repository({"README": "Shop"}, "shop")
    desk = Desk(sqlite_deployment.client(sqlite_deployment.serve()), model)
    desk.run(
        f"gh repo clone {name} && cd shop && git commit --allow-empty -m Fix && git push origin HEAD:refs/heads/fix"
    )

    opened = desk.run(f"gh pr create --repo {name} --head fix --title Fix --body Fixed.")

    assert f"github:{name}#1 is not watched: the policy has a rule for createWatch" in opened
    assert desk.client.http.get(f"{desk.url}/watches").json()["items"] == []
