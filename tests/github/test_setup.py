"""Making the App, checking it, and linking accounts."""

import html
import json
import re

import httpx2
import pytest

from junior.testing.github import app
from tests.api.dashboard import visitors
from tests.support.terminal import Terminal

URL = "https://junior.example.com"


def github_lines(process):
    return [
        (line[:4].strip(), line.split("GitHub", 1)[1].strip())
        for line in process.stdout.splitlines()
        if line[6:12] == "GitHub"
    ]


@pytest.mark.parametrize("earlier_secret", ["", "the-secret-of-older-webhooks"])
def test_the_manifest_makes_an_app_that_passes_the_check_and_answers(own, github, model, earlier_secret):
    junior = own.deployment
    written = (
        f"# Ours\r\nGITHUB_API_URL={github.url}/api/v3\r\nGITHUB_APP_ID=\r\nGITHUB_WEBHOOK_SECRET={earlier_secret}"
    )
    (junior.folder / ".env").write_bytes(written.encode("utf-8-sig"))
    terminal = Terminal(junior, ["manifest", "--url", URL, "--organization", "acme"], command="github")
    try:
        with httpx2.Client(trust_env=False) as browser:
            page = browser.get(terminal.see(r"http://127\S+(?=\n|$)")[0]).text
            action, manifest = map(html.unescape, re.search(r'action="(.*?)".*value="(.*?)"', page).groups())
            back = browser.send(browser.post(action, data={"manifest": manifest}).next_request)
        assert "/organizations/acme/" in action
        assert back.headers["Location"].endswith("/installations/new")
        assert (terminal.status(), "@junior" in terminal.text) == (0, True)
    finally:
        terminal.close()
    assert app.CLIENT_SECRET not in terminal.raw
    [key] = (junior.folder / ".junior").glob("*.pem")
    assert (key.stat().st_mode & 0o077, github.app.callback_urls) == (0, [f"{URL}/settings/github/callback"])

    own.server = junior.serve()
    own.listen().ask(issue := own.issue(), "hello", "Hello.")
    assert own.said(issue) == ["Hello."]
    model.otherwise = "OK"
    assert [status for status, _ in github_lines(junior.run("check"))] == ["ok", "ok"]


def test_a_pipe_gets_the_manifest_and_a_bad_address_is_refused(sqlite_deployment):
    printed = json.loads(sqlite_deployment.run("github", "manifest", JUNIOR_BASE_URL=f"{URL}/").stdout)
    assert printed["hook_attributes"]["url"] == f"{URL}/api/webhooks/github"
    for arguments, cause in [((), "public address"), (("--url", "http://localhost:3000"), "cannot send webhooks")]:
        refused = sqlite_deployment.run("github", "manifest", *arguments)
        assert (refused.returncode, cause in refused.stderr) == (1, True)


def test_check_names_what_the_app_lacks(own, github, model):
    model.otherwise = "OK"

    def faults(**settings):
        checked = own.deployment.run("check", **github.settings | settings)
        return " ".join(f"{status} {text}" for status, text in github_lines(checked) if status != "ok")

    assert faults(GITHUB_APP_ID="1").startswith("FAIL GitHub refuses GITHUB_APP_ID")
    assert faults(GITHUB_APP_PRIVATE_KEY="missing.pem").startswith("FAIL GITHUB_APP_PRIVATE_KEY is neither")
    own.serve(GITHUB_WEBHOOK_SECRET="another-secret")
    with github.unacknowledged():
        github.comment(own.issue(), "Hello")
    assert faults().startswith("FAIL Junior refused its last webhook")
    own.server.kill()
    github.app.permissions["issues"] = "read"
    github.app.events.remove("pull_request_review_comment")
    assert re.match("FAIL Grant issues: write.* warn .* pull_request_review_comment", faults())


def test_a_person_links_and_unlinks_their_own_account(office, github):
    browser = visitors.logged_in(office.deployment, office.server, email := visitors.new_email())
    issue, kim = office.issue(), github.site.add_user(email.partition("@")[0])
    issue.repository.roles[kim] = "write"

    def come_back(visitor, user):
        github.api.visitor = user
        return httpx2.get(visitor.get("/settings/github/link").headers["Location"], trust_env=False).headers["Location"]

    assert 'href="/settings/github"' in browser.get("/settings").text
    assert "did not let GitHub" in browser.get(come_back(browser, None)).text
    assert "linked to someone else" in browser.get(come_back(browser, github.site.pat)).text
    another = visitors.logged_in(office.deployment, office.server, visitors.new_email())
    assert "another browser" in browser.get(come_back(another, kim)).text
    assert office.client(kim).http.get("/settings/github/link").status_code == 403

    assert f"@{kim.login}" in browser.get(come_back(browser, kim), follow_redirects=True).text
    assert github.api.user_tokens == {}
    office.ask(issue, "hello", "Hello.", user=kim)
    assert office.client(kim).turns(office.id_of(issue))[0].actor.email == email

    assert "No account is linked" in browser.post("/settings/github/unlink", follow_redirects=True).text
    entries = office.client(admin=True).http.get("/api/audit", params={"person": email}).json()["items"]
    assert [each["action"] for each in entries if "GitHub" in each.get("detail", "")] == [
        "person.unlinked",
        "person.linked",
    ]


def test_the_terminal_links_anyone(office, github):
    issue, email = office.issue(), visitors.new_email()
    issue.repository.roles[kim := github.site.add_user(email.partition("@")[0])] = "write"

    def run(*arguments):
        done = office.deployment.run("people", *arguments, **github.settings)
        return done.stdout + done.stderr

    assert "add --new" in run("link", email, kim.login)
    assert "no person's account named 'acme'" in run("link", email, "acme", "--new")
    assert run("link", email, f"@{kim.login.upper()}", "--new") == f"{email} is {kim.login} on GitHub.\n"
    office.ask(issue, "hello", "Hello.", user=kim)
    assert office.said(issue) == ["Hello."]
    assert "no GitHub account" in run("unlink", email)
