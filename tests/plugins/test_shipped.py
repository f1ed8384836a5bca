"""The github and sentry plugins that `junior init` writes, against fakes that follow both APIs' references."""

import json
import re

import pytest

from junior.plugins import github_app
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Say
from junior.testing.slack import TEAM
from tests.plugins import apis, fake_github, fake_sentry
from tests.plugins.apis import body, http
from tests.support import tool_calls

WEBHOOK_SECRET = "sentry-signs-with-this"
GITHUB_ISSUE = http("github", "/repos/acme/shop/issues/42", fields=["number"])
SENTRY_ISSUE = http("sentry", "/api/0/organizations/acme/issues/1234/", fields=["id"])


@pytest.fixture(scope="module")
def fakes():
    with fake_github.FakeGitHub().serving() as github, fake_sentry.FakeSentry().serving() as sentry:
        yield github, sentry


@pytest.fixture(autouse=True)
def strictly(fakes):
    for fake in fakes:
        fake.reset()
    yield
    assert [fake.faults for fake in fakes] == [[], []]


@pytest.fixture
def github(fakes):
    return fakes[0]


@pytest.fixture
def sentry(fakes):
    return fakes[1]


@pytest.fixture(scope="module")
def served(model_server, slack_server, fakes, tmp_path_factory):
    settings = model_server.settings | slack_server.settings | {"SENTRY_WEBHOOK_SECRET": WEBHOOK_SECRET}
    with Deployment(tmp_path_factory.mktemp("shipped"), settings) as deployment:
        apis.install_shipped(deployment, *fakes)
        yield deployment, deployment.serve()


@pytest.fixture
def pat(served, model, slack):
    deployment, server = served
    yield deployment.client(server)
    assert "Traceback" not in server.stderr


def taught(skill):
    return [json.loads(block) for block in re.findall(r"```json\n(.*?)```", skill, re.DOTALL)]


def like(skill, path, method="GET"):
    """The first request of a loaded skill whose path ends so."""
    return next(each for each in taught(skill) if each["url"].endswith(path) and each.get("method", "GET") == method)


def paths(value, above=""):
    if isinstance(value, list):
        return {path for item in value for path in paths(item, above)}
    if isinstance(value, dict):
        return {path for key, item in value.items() for path in paths(item, f"{above}{key}.")}
    return {above.removesuffix(".")}


@pytest.mark.parametrize("name", ["github", "sentry"])
def test_each_request_that_a_skill_teaches_works(name, request, pat, model):
    fake = request.getfixturevalue(name)
    requests = taught((apis.SHIPPED / name / "skills" / name / "SKILL.md").read_text())
    results = tool_calls.make(pat, model, *(Call("httpRequest", arguments) for arguments in requests))
    for arguments, result in zip(requests, results, strict=True):
        assert re.match("HTTP 20[01] ", result), (arguments, result)
        if "fields" in arguments:
            assert paths(body(result)) == set(arguments["fields"])
        else:
            assert result.endswith(fake_github.SOURCE.strip())
    assert [each for each in fake.operations if each not in fake.served and each.needs != "app"] == []
    assert len(model.guardian_requests) == sum("method" in arguments for arguments in requests)


def test_a_sentry_webhook_leads_to_a_lookup_a_github_issue_and_a_slack_post(pat, model, slack, github, sentry):
    channel = slack.workspace.add_channel()
    task = {
        "resource": "sentry:acme/shop",
        "events": ["issue.created"],
        "instructions": "Triage it, file it in acme/shop on GitHub, and tell us.",
        "destination": {"provider": "slack", "teamId": TEAM, "channelId": channel.id},
    }
    assert pat.http.post("/api/event-tasks", json=task).status_code == 201

    # The model knows only what it has read: the event, the skills and the answers.
    def look_up(request):
        organization, issue = re.search(r"sentry:(\w+)/\w+#(\d+)", "".join(request.parts)).groups()
        asked = [like(tool_calls.words(request)[0], path) for path in ("/1234/", "/latest/")]
        urls = [each["url"].replace("acme", organization).replace("1234", issue) for each in asked]
        return Say(calls=[Call("httpRequest", each | {"url": url}) for each, url in zip(asked, urls, strict=True)])

    def search(request):
        _, skill, issue, _ = tool_calls.words(request)
        query = {"q": f"repo:acme/shop is:issue {body(issue)['shortId']}"}
        return Call("httpRequest", like(skill, "/search/issues") | {"query": query})

    def file(request):
        _, skill, *answers = tool_calls.words(request)
        issue, event, known = map(body, answers)
        assert known["total_count"] == 0
        frame = event["entries"][0]["data"]["values"][0]["stacktrace"]["frames"][-1]
        words = f"{issue['userCount']} users, at {frame['filename']}:{frame['lineNo']}. {issue['permalink']}"
        new = {"title": f"{issue['shortId']}: {issue['title']}", "body": words}
        return Call("httpRequest", like(skill, "/issues", "POST") | {"json": new})

    def tell(request):
        return f"Filed as {body(tool_calls.words(request)[-1])['html_url']}"

    skills = Say(calls=[Call("loadSkill", {"name": name}) for name in ("sentry", "github")])
    model.script(skills, look_up, search, file, tell)
    apis.report_error(pat, WEBHOOK_SECRET, sentry.issue)

    [post] = waiting.until(lambda: slack.replies(channel), "the post")
    assert f"{fake_github.SITE}/issues/44" in post.text
    assert (github.issues[44]["title"], github.issues[44]["body"]) == (
        "SHOP-3: KeyError: 'price'",
        "4 users, at shop/cart.py:2. https://sentry.example/organizations/acme/issues/1234/",
    )
    [judged] = model.guardian_requests
    assert "SHOP-3" in judged.parts[0]
    assert "customer@example.com" not in json.dumps(model.requests[-1].body)


def test_the_next_page_is_at_the_address_that_github_gives(pat, model):
    [first] = tool_calls.make(pat, model, http("github", "/repos/acme/shop/issues?per_page=1", fields=["number"]))
    [second] = tool_calls.make(pat, model, http("github", re.search("link: <(.*)>", first)[1], fields=["number"]))
    assert (body(first), body(second)) == ([{"number": 43}], [{"number": 42}])


def test_one_token_serves_until_github_rejects_it(pat, model, github):
    tool_calls.make(pat, model, GITHUB_ISSUE)
    github.tokens.clear()
    results = tool_calls.make(pat, model, *[GITHUB_ISSUE] * 3) + tool_calls.make(pat, model, GITHUB_ISSUE)
    assert [body(result) for result in results] == [{"number": 42}] * 4
    assert len(github.tokens) == 1


def test_a_missing_permission_is_named(pat, model, github):
    github.permissions.remove("issues=read")
    assert "x-accepted-github-permissions: issues=read" in tool_calls.make(pat, model, GITHUB_ISSUE)[0]


@pytest.fixture
def in_terminal(sqlite_deployment, model, fakes):
    """The terminal's Turns have no Actor."""
    apis.install_shipped(sqlite_deployment, *fakes)

    def results(*calls, **settings):
        model.script(Say(calls=calls), "Done.")
        assert sqlite_deployment.chat("Look.", **settings).status == "completed"
        return tool_calls.words(model.requests[-1])

    return results


NO_APP = {"GITHUB_APP_ID": "", "GITHUB_APP_PRIVATE_KEY": "", "GITHUB_INSTALLATION_ID": ""}


def test_a_turn_without_an_actor_uses_the_app_and_the_teams_token(in_terminal, sentry):
    results = in_terminal(GITHUB_ISSUE, SENTRY_ISSUE, **sentry.oauth_settings)
    assert [body(result) for result in results] == [{"number": 42}, {"id": "1234"}]


def test_a_personal_token_stands_in_for_the_app(in_terminal):
    assert body(in_terminal(GITHUB_ISSUE, **NO_APP, GITHUB_TOKEN=fake_github.PERSONAL_TOKEN)[0]) == {"number": 42}


def test_plugins_with_no_settings_say_what_to_set(in_terminal):
    github, sentry = in_terminal(GITHUB_ISSUE, SENTRY_ISSUE, **NO_APP, SENTRY_AUTH_TOKEN="")
    assert github.endswith("set GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and GITHUB_INSTALLATION_ID, or else GITHUB_TOKEN")
    assert sentry.endswith("must set SENTRY_CLIENT_ID and SENTRY_CLIENT_SECRET, or else SENTRY_AUTH_TOKEN")


def test_an_app_that_is_set_up_wrongly_says_what_to_mend(in_terminal, sqlite_deployment, github):
    cases = {
        "app-id-env": ("1", "An operator must check WRONG_0, GITHUB_APP_PRIVATE_KEY,"),
        "private-key-env": (github.private_key[:300], "must set WRONG_1 to the App's private key"),
        "installation-id-env": ("acme", "must set WRONG_2 to the installation's number"),
    }
    right = dict(zip(cases, NO_APP, strict=True)) | {"type": "github-app", "api-domains": ["${GITHUB_API_URL}"]}
    for index, (key, (value, _)) in enumerate(cases.items()):
        apis.install(sqlite_deployment, key, credentials=right | {key: f"WRONG_{index}"})
        sqlite_deployment.settings[f"WRONG_{index}"] = value
    results = in_terminal(*(http(key, "/repos/acme/shop/issues/42") for key in cases))
    for result, (_, said) in zip(results, cases.values(), strict=True):
        assert said in result


def test_a_private_key_survives_the_ways_in_which_it_is_pasted(github, tmp_path):
    key = github.private_key
    (file := tmp_path / "app.pem").write_text(key)
    pasted = [key, str(file), *(key.replace("\n", gap) for gap in ("\\n", "\r\n", " ", "")), f'"{key}"']
    assert {github_app.pem(each) for each in pasted} == {key.strip()}
